export * from './follow.ts';
export { createLog, readHead, readPositions } from './heads.ts';
export * from './log-tail.ts';
export * from './log-writer.ts';
export * from './read.ts';
export * from './schema.ts';
export { generateSigningKey, type SignedHead, signHead } from './signed-head.ts';
export * from './verify.ts';
