import { type ChildProcess, fork } from 'node:child_process';
import { extname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { CannotJudge } from '../check.ts';
import type { ObjectResult } from './expression.ts';

const TIME_LIMIT_MS = 500;
const MEMORY_LIMIT_MB = 128;
/** A process that has not answered in this time, its start included, is ended. */
const ANSWER_MS = 15_000;
const LONGEST_WAIT_MS = 5000;
/** After an evaluation that took longer than this, its org pauses for three times as long. */
const SLOW_MS = 20;

export interface Evaluation {
  expression: string;
  objectsJson: string;
  limitMs: number;
}

export interface Answer {
  /** Null if the child ran out of time or ended. */
  results: ObjectResult[] | null;
  tookMs: number;
}

const OVER_LIMITS = `The expression took over ${TIME_LIMIT_MS} ms or ${MEMORY_LIMIT_MB} MB. Simplify it, or select fewer objects.`;

/**
 * Runs the orgs' expressions in a child process, so that none can stall this one or exhaust its
 * memory. The child starts on first use, and has no environment and so no secret. Orgs take turns.
 */
export class Evaluator {
  readonly #turn = new Mutex();
  readonly #orgTurns = new Map<string, Mutex>();
  #child: ChildProcess | undefined;

  /** @throws CannotJudge if the expression passes a limit, or the org has too many waiting */
  async evaluate(org: string, expression: string, objects: object[]): Promise<ObjectResult[]> {
    const evaluation = { expression, objectsJson: toJson(objects), limitMs: TIME_LIMIT_MS };
    const orgTurn = this.#orgTurns.get(org) ?? new Mutex();
    this.#orgTurns.set(org, orgTurn);
    const asked = performance.now();
    const release = await orgTurn.acquire();
    if (performance.now() - asked > LONGEST_WAIT_MS) {
      release();
      throw new CannotJudge('CheckError', "The org's expressions take too long. Simplify them.");
    }
    const { results, tookMs } = await this.#turn.runExclusive(() => this.#ask(evaluation));
    if (tookMs > SLOW_MS) void sleep(3 * Math.min(tookMs, TIME_LIMIT_MS)).then(release);
    else release();
    if (!results) throw new CannotJudge('CheckError', OVER_LIMITS);
    return results;
  }

  /** Never rejects. */
  #ask(evaluation: Evaluation): Promise<Answer> {
    const child = (this.#child ??= this.#start());
    return new Promise((resolve) => {
      const timer = setTimeout(() => child.kill('SIGKILL'), ANSWER_MS);
      const ended = () => finish({ results: null, tookMs: TIME_LIMIT_MS });
      function finish(answer: Answer): void {
        clearTimeout(timer);
        child.off('message', finish).off('exit', ended).off('error', ended);
        resolve(answer);
      }
      child.on('message', finish).on('exit', ended).on('error', ended);
      // A child that could not be started has no channel, and reports an error.
      if (child.connected) child.send(evaluation);
    });
  }

  #start(): ChildProcess {
    const file = new URL(`evaluator-process${extname(import.meta.url)}`, import.meta.url);
    const child = fork(file, {
      env: {},
      execArgv: [...process.execArgv, `--max-old-space-size=${MEMORY_LIMIT_MB}`],
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const forget = (): void => {
      child.kill('SIGKILL');
      if (this.#child === child) this.#child = undefined;
    };
    child.on('exit', forget).on('error', forget).unref();
    child.channel?.unref();
    return child;
  }
}

function toJson(objects: object[]): string {
  try {
    return JSON.stringify(objects);
  } catch {
    throw new CannotJudge('CheckError', 'An object is nested too deeply.');
  }
}
