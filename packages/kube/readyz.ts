import type { Reply } from './channel.ts';
import { cleanText } from './clean-text.ts';
import type { Connection } from './connection.ts';
import { failureOfReply, type Failure } from './outcome.ts';

const FAILED_CHECK = /(?<=^\[-\])[a-z][a-z\d/-]{0,79}(?= failed)/gm;
const MAX_CHECKS_LENGTH = 300;

/** Explains a /readyz that is not "ok" on a server whose /version answers. */
export function failureOfReadyz(reply: Reply, connection: Connection): Failure {
  if (reply.status < 500) return failureOfReply('/readyz', reply);
  const names = reply.body.match(FAILED_CHECK)?.join(', ');
  const checks = names ? `; failing: ${cleanText(names, connection, MAX_CHECKS_LENGTH)}` : '';
  return { reason: 'ControlPlaneUnhealthy', message: `/readyz answered ${reply.status}${checks}` };
}
