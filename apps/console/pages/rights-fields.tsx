import type { ReactNode } from 'react';
import {
  type GatewayLevel,
  gatewayLevels,
  type Limits,
  rightsOf,
  type Role,
  roles,
  type Whoami,
} from 'rollcall/client';
import { SelectorField } from '../parts/cluster-fields.tsx';
import { Choice, Field } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { namesIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';

type Rights = Limits & { role: Role; gateway: GatewayLevel };

const adminRightsOf = (caller: Whoami): ReturnType<typeof rightsOf> =>
  rightsOf(caller).filter(({ role }) => role === 'admin');

/** When a caller stops being an admin, which no rights that it gives may outlast. Undefined for never. */
export function adminUntil(caller: Whoami): string | undefined {
  const ends = adminRightsOf(caller).map(({ expires }) => expires);
  return ends.every(Boolean) ? (ends.sort().at(-1) ?? undefined) : undefined;
}

export const rightsIn = (field: Fields): Rights => ({
  role: roles.find((role) => role === field('role')) ?? 'viewer',
  gateway: gatewayLevels.find((level) => level === field('gateway')) ?? 'none',
  scope: field('scope'),
  namespaces: namesIn(field('namespaces'), /[\s,]/),
  kubernetesGroups: namesIn(field('kubernetesGroups')),
});

/** The fields that tokens and grants share. It offers no gateway level above the caller's own. */
export function RightsFields({ given }: { given?: Rights }): ReactNode {
  const own = adminRightsOf(useSession().caller);
  const highest = Math.max(
    ...[...own, given ?? []].flat().map(({ gateway }) => gatewayLevels.indexOf(gateway)),
  );
  return (
    <>
      <div className="side-by-side">
        <Choice label="Role" name="role" defaultValue={given?.role} options={[...roles]} />
        <Choice
          label="Access to clusters through the gateway"
          name="gateway"
          defaultValue={given?.gateway}
          options={gatewayLevels.slice(0, highest + 1)}
        />
      </div>
      <SelectorField
        label="Scope: the clusters that it changes and enters; empty for all"
        name="scope"
        placeholder="env=staging"
        defaultValue={given?.scope}
      />
      <Field
        label="Namespaces; empty for all"
        name="namespaces"
        placeholder="shop, shop-jobs"
        defaultValue={given?.namespaces.join(', ')}
      />
      <Field
        label="Kubernetes groups, on clusters that impersonate"
        name="kubernetesGroups"
        defaultValue={given?.kubernetesGroups.join(', ')}
      />
    </>
  );
}

/** The columns of a table of tokens or grants that say where their rights apply. */
export const limitColumns: Record<string, (limits: Partial<Limits>) => ReactNode> = {
  Scope: ({ scope }) => scope || 'All',
  Namespaces: ({ namespaces }) => namespaces?.join(', ') || 'All',
  'Kubernetes groups': ({ kubernetesGroups }) => kubernetesGroups?.join(', '),
};
