export * from './key-ring.ts';
export * from './certificates.ts';
