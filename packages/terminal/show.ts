import { printJson } from './print.ts';

export interface Output {
  output?: 'table' | 'wide' | 'json';
}

/** Prints a result as JSON if that was asked for, and else for a person. */
export function show({ output }: Output, result: unknown, forPeople: () => void): void {
  if (output === 'json') printJson(result);
  else forPeople();
}
