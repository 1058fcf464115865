import { build } from './build.ts';

export const setup = build;
