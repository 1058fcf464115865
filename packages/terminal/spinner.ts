import { escapeControls } from './print.ts';

/** Shows what is going on while `work` runs, on a terminal only. `work` may change the text. */
export async function withSpinner<Result>(
  text: string,
  work: (update: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  const { TERM, CI } = process.env;
  if (!process.stderr.isTTY || TERM === 'dumb' || CI !== undefined) return work(() => {});

  const { default: createSpinner } = await import('yocto-spinner');
  const spinner = createSpinner({ text: escapeControls(text) }).start();
  try {
    return await work((next) => void (spinner.text = escapeControls(next)));
  } finally {
    spinner.stop();
  }
}
