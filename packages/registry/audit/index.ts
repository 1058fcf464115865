export * from './copy-database.ts';
export * from './history.ts';
export * from './rebuild.ts';
export * from './restored.ts';
export * from './signing.ts';
export * from './verify-log.ts';
export * from './watch.ts';
