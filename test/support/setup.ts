import { afterAll, afterEach, aroundEach } from 'vitest';
import { cleanUp, withCleanup } from './cleanup.ts';
import { describeRunning } from './processes.ts';

aroundEach((runTest) => withCleanup(runTest));
afterEach(({ task }) => {
  if (task.result?.state === 'fail') console.error(describeRunning());
});
afterAll(() => cleanUp());
