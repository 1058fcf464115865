export * from './clock.ts';
export { writePrivateFile } from './data-folder.ts';
export * from './job-queue.ts';
export type { Logger } from './logger.ts';
export * from './repeat.ts';
export * from './runtime.ts';
export * from './settings.ts';
export { DatabaseUnavailable } from './store.ts';
export type { Role } from './role.ts';
