import { type FieldProblem, NoAnswerError, RollcallError } from 'rollcall/client';
import { withLocalTimes } from './times.tsx';

/** A text from the server, in the console's times and with the names of its controls. */
export const inConsoleWords = (text: string): string =>
  withLocalTimes(text)
    .replace('Set credentialExpires', 'Give its expiry in Settings')
    .replace('add it again with force', 'press Force join')
    .replace('use force', 'tick Force');

export function describeError(error: unknown): string {
  if (error instanceof NoAnswerError) return 'No answer from Rollcall.';
  return inConsoleWords(error instanceof Error ? error.message : String(error));
}

/** Why a form was refused: a message for each field at fault, and what belongs to none. */
export interface Refusal {
  atFields: Map<string, string>;
  rest?: string;
}

function problemsOf(error: unknown): FieldProblem[] {
  if (!(error instanceof RollcallError)) return [];
  if (error.code === 'kubeconfig_refused') return [{ field: 'kubeconfig', message: error.message }];
  return error.fields ?? [];
}

/** A problem as a sentence. `within` is the rest of its path below the field, such as a label's key. */
function sentence(message: string, within: string): string {
  const [, index] = /^\[(\d+)\]/.exec(within) ?? [];
  const part = index ? `Entry ${Number(index) + 1}` : within.replace(/^[.[]|\]$/g, '');
  const text = part ? `${part}: ${message}` : message.charAt(0).toUpperCase() + message.slice(1);
  return inConsoleWords(text.replace(/(?<![.?])$/, '.'));
}

/** Places an error among a form's fields, each of which is named by its path in the request. */
export function placeRefusal(error: unknown, names: string[]): Refusal {
  const problems = problemsOf(error);
  const atFields = new Map<string, string>();
  for (const { field, message } of problems) {
    const name = names.find(
      (one) => field.startsWith(one) && /^([.[]|$)/.test(field.slice(one.length)),
    );
    if (!name) return { atFields: new Map(), rest: describeError(error) };
    const text = sentence(message, field.slice(name.length));
    atFields.set(name, [atFields.get(name), text].filter(Boolean).join(' '));
  }
  return { atFields, rest: problems.length > 0 ? undefined : describeError(error) };
}
