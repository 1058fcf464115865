export * from './csv.ts';
export * from './print.ts';
export * from './show.ts';
export * from './spinner.ts';
export * from './system-message.ts';
export * from './table.ts';
export * from './time-cells.ts';
