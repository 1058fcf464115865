import { useMutation, type UseMutationResult } from '@tanstack/react-query';
import { useRef } from 'react';

type Action<Input, Result> = UseMutationResult<Result, Error, Input> & {
  /** Starts the work, unless it is under way. */
  run: (input: Input) => void;
};

/** Work that a button starts. Two presses can come before the page is drawn again, and still run it once. */
export function useAction<Input = void, Result = unknown>(
  work: (input: Input) => Result | Promise<Result>,
): Action<Input, Result> {
  const isRunning = useRef(false);
  const mutation = useMutation({
    mutationFn: async (input: Input) => await work(input),
    onSettled: () => void (isRunning.current = false),
  });
  function run(input: Input): void {
    if (isRunning.current) return;
    isRunning.current = true;
    mutation.mutate(input);
  }
  return { ...mutation, run };
}

/** The second click of a double click would press whichever button has taken the first one's place. */
export function ignoreSecondClick(event: MouseEvent): void {
  const { detail, target } = event;
  if (detail < 2 || !(target instanceof Element && target.closest('button:not(.more)'))) return;
  event.preventDefault();
  event.stopPropagation();
}
