import { expect, test } from 'vitest';
import { evaluate } from './expression.ts';
import { problemOf } from './object-health.ts';

const condition = (type, status, reason) => ({ conditions: [{ type, status, reason }] });
const rolled = {
  observedGeneration: 1,
  replicas: 2,
  updatedReplicas: 2,
  availableReplicas: 2,
  readyReplicas: 2,
};

test.each([
  ['Deployment', rolled, undefined],
  ['Deployment', {}, '0 of 2 replicas available'],
  ['Deployment', { ...rolled, replicas: 3 }, '2 of 3 replicas updated'],
  [
    'Deployment',
    { ...rolled, observedGeneration: 0 },
    'its controller has not seen its last change',
  ],
  [
    'Deployment',
    { ...rolled, ...condition('Progressing', 'False', 'ProgressDeadlineExceeded') },
    'its rollout is past its deadline',
  ],
  ['StatefulSet', { ...rolled, readyReplicas: 1 }, '1 of 2 replicas ready'],
  [
    'DaemonSet',
    { observedGeneration: 1, desiredNumberScheduled: 3, numberAvailable: 2 },
    '2 of 3 pods available',
  ],
  ['Certificate', condition('Ready', 'False', 'Expired'), 'Ready is False: Expired'],
  ['Operator', condition('Available', 'True'), undefined],
  ['Job', condition('Failed', 'True'), 'Failed is True'],
  ['Pod', { phase: 'Succeeded', ...condition('Ready', 'False') }, undefined],
  ['ConfigMap', undefined, undefined],
  ['Odd', 'text', undefined],
])('a %s with the status %j has the problem %j', (kind, status, problem) => {
  const object = { metadata: { generation: 1 }, spec: { replicas: 2 }, status };
  expect(problemOf({ apiVersion: 'apps/v1', kind }, object)).toBe(problem);
});

test.each([
  ['object.count + 1 == 3', { healthy: true }],
  ['object.ratio < 1', { healthy: true }],
  ['object.?missing.orValue(0) == 0', { healthy: true }],
  ['object.missing > 0', { healthy: false, detail: 'it has no missing' }],
  ['has(object.constructor)', { healthy: false }],
  ['object.secret', { error: 'it gives neither true nor false' }],
])('%s gives %j', (expression, result) => {
  expect(evaluate(expression, '[{"count": 2, "ratio": 0.5, "secret": "hunter2"}]')).toEqual([
    result,
  ]);
});

test.each([
  'int(object.secret) > 0',
  'object[object.secret] == 1',
  'timestamp(object.secret) > timestamp(0)',
])('the result of %s does not quote the object', (expression) => {
  expect(JSON.stringify(evaluate(expression, '[{"secret": "hunter2"}]'))).not.toContain('hunter2');
});
