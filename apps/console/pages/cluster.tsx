import { use, type ReactNode } from 'react';
import {
  describeCredential,
  describeEndpoint,
  expiryOf,
  gpusOf,
  healthOf,
  type LoggedCluster,
} from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Events } from '../parts/events.tsx';
import { Facts, Page, Section } from '../parts/page.tsx';
import { inConsoleWords } from '../parts/refusal.ts';
import { Table } from '../parts/table.tsx';
import { Age } from '../parts/times.tsx';
import { ConditionStatusText, count, counted, HealthStatus, LabelList } from '../parts/values.tsx';
import { href } from '../route.ts';
import { useHasRole, useSession } from '../session.ts';
import { AgentState, AgentTokenDialog, ForceJoinDialog } from './agent.tsx';
import { CheckControls } from './check-controls.tsx';
import { AccessControls } from './cluster-access.tsx';
import { LabelsDialog } from './labels-dialog.tsx';
import { Latency } from './latency.tsx';
import { BadPathNotice } from './probers.tsx';
import { RotateDialog } from './register-dialog.tsx';
import { SettingsDialog } from './settings-dialog.tsx';
import { SilenceDialog } from './silence-dialog.tsx';
import { Uptime } from './uptime.tsx';

function describeProbes({ probe, ephemeral }: LoggedCluster): string {
  const { interval, timeout, failureThreshold } = probe;
  const own = [
    interval && `every ${interval}`,
    timeout && `timeout ${timeout}`,
    failureThreshold && `down after ${counted(failureThreshold, 'failure')}`,
    ephemeral && 'never alerts',
  ];
  return own.filter(Boolean).join(', ');
}

function Details({ cluster }: { cluster: LoggedCluster }): ReactNode {
  const mayEdit = useHasRole('editor', cluster.labels);
  const { credential, labels, annotations, deregisterAt } = cluster;
  const expires = expiryOf(cluster);
  const inventory = {
    Kubernetes: cluster.kubernetesVersion,
    Nodes: count(cluster.nodes),
    GPUs: count(gpusOf(cluster)),
    'Ingress classes': cluster.ingressClasses?.join(', '),
    Provider: cluster.provider,
    Probes: describeProbes(cluster),
    Labels: Object.keys(labels).length > 0 && <LabelList labels={labels} />,
    Annotations: Object.keys(annotations).length > 0 && <LabelList labels={annotations} />,
  };
  const access = {
    Endpoint: describeEndpoint(cluster),
    Agent: credential.kind === 'agent' && <AgentState name={cluster.name} />,
    Namespaces: cluster.namespaces.join(', ') || 'All',
    'Gateway acts as': cluster.impersonate ? 'Each caller' : 'The credential',
    Credential: describeCredential(cluster),
    Expires: expires ? <Age time={expires} ahead /> : 'No date is known',
    Rotated: <Age time={credential.rotated} />,
    Registered: <Age time={cluster.registered} />,
    'Imported by': cluster.source,
    Deregistered: deregisterAt && <Age time={deregisterAt} ahead />,
  };
  return (
    <>
      <BadPathNotice name={cluster.name} />
      <Section title="Conditions" actions={mayEdit && <CheckControls cluster={cluster} />}>
        <Table
          items={cluster.conditions}
          keyOf={({ type }) => type}
          columns={{
            Condition: ({ type }) => <strong>{type}</strong>,
            Status: ({ status }) => <ConditionStatusText status={status} />,
            Reason: ({ reason, severity }) => (severity ? `${reason}, ${severity}` : reason),
            Since: ({ lastTransitionTime }) => <Age time={lastTransitionTime} />,
            Message: ({ message }) => inConsoleWords(message),
          }}
        />
      </Section>
      <div className="pair">
        <Uptime cluster={cluster} />
        <Latency name={cluster.name} />
        <Section title="Inventory">
          <Facts facts={inventory} />
        </Section>
        <Section title="Access" actions={<AccessControls cluster={cluster} />}>
          <Facts facts={access} />
        </Section>
      </div>
    </>
  );
}

function Controls({ cluster }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  const { name, credential, labels } = cluster;
  const isAdmin = useHasRole('admin', labels);
  const hasAgent = credential.kind === 'agent';
  async function remove(): Promise<void> {
    await client.call('removeCluster', { name });
    location.hash = href('/');
  }
  return (
    <>
      <SilenceDialog cluster={name} />
      <LabelsDialog cluster={cluster} />
      <SettingsDialog cluster={cluster} />
      {!hasAgent && <RotateDialog name={name} />}
      {hasAgent && isAdmin && <AgentTokenDialog name={name} />}
      {hasAgent && isAdmin && healthOf(cluster) !== 'healthy' && <ForceJoinDialog name={name} />}
      <Dialog
        opener="Remove"
        look="danger"
        title={`Remove ${name}?`}
        verb="Remove cluster"
        submit={remove}
      >
        <p>
          Rollcall stops probing it and destroys its stored credential. Its history stays, and the
          cluster itself is not touched.
        </p>
      </Dialog>
    </>
  );
}

export function ClusterPage({ name }: { name: string }): ReactNode {
  const { clusters } = use(FleetContext);
  const cluster = clusters?.find((one) => one.name === name);
  const mayEdit = useHasRole('editor', cluster?.labels);
  return (
    <Page
      title={name}
      beside={cluster && <HealthStatus health={healthOf(cluster)} />}
      actions={cluster && mayEdit && <Controls cluster={cluster} />}
    >
      {cluster ? (
        <Details cluster={cluster} />
      ) : (
        clusters && <p className="notice">No cluster has this name now.</p>
      )}
      <Section title="History">
        <Events filter={{ cluster: name }} ofOneCluster />
      </Section>
    </Page>
  );
}
