import type { CheckState } from '#contract';

/** The objects that a check reads, such as `Deployment ingress/controller`. */
export function describeResource({
  kind,
  namespace,
  name,
  labelSelector,
}: CheckState['resource']): string {
  if (name) return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  return `every ${kind}${labelSelector ? ` with ${labelSelector}` : ''}${namespace ? ` in ${namespace}` : ''}`;
}
