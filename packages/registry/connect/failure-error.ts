import { type ErrorCode, RollcallError } from '#contract';
import type { Failure } from '#kube';

const REJECTED: [ErrorCode, string] = [
  'credential_rejected',
  'Send a credential that kubectl can use.',
];

const refusals: Partial<Record<Failure['reason'], [ErrorCode, string]>> = {
  AddressNotAllowed: ['address_not_allowed', ''],
  Unauthorized: REJECTED,
  Forbidden: REJECTED,
  CredentialUnavailable: ['credential_rejected', 'Ask the operator to check it.'],
  TLSError: ['cluster_unreachable', "Check the CA and the server's name."],
  Throttled: ['cluster_unreachable', 'The API server is shedding load. Try again later.'],
  AgentNotJoined: ['cluster_unreachable', ''],
  AgentDisconnected: ['cluster_unreachable', "The agent's log has the cause."],
  LocalFault: ['unavailable', 'The fault is on the side of the registry. Try again.'],
};

export function failureToError({ reason, message }: Failure): RollcallError {
  const [code, remedy] = refusals[reason] ?? [
    'cluster_unreachable',
    'Check that the API server is up and can be reached from the registry.',
  ];
  return new RollcallError(code, `${reason}: ${message.replace(/\.$/, '')}. ${remedy}`.trim());
}
