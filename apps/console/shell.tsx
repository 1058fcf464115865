import { useQueryClient } from '@tanstack/react-query';
import { useCallback, useEffect, useRef, type ReactNode } from 'react';
import { type RollcallClient, type Whoami } from 'rollcall/client';
import { FleetContext, useLiveFleet } from './live-fleet.ts';
import mark from './mark.svg';
import { AccessPage } from './pages/access.tsx';
import { AlertsPage } from './pages/alerts.tsx';
import { AuditPage } from './pages/audit.tsx';
import { ChecksPage } from './pages/checks.tsx';
import { ClusterPage } from './pages/cluster.tsx';
import { FleetPage } from './pages/fleet.tsx';
import { ProbersPage } from './pages/probers.tsx';
import { ReportsPage } from './pages/reports.tsx';
import { SearchPage } from './pages/search.tsx';
import { SourcesPage } from './pages/sources.tsx';
import { TokensPage } from './pages/tokens.tsx';
import { Page } from './parts/page.tsx';
import { ThemeButton } from './parts/theme-button.tsx';
import { href, useRoute } from './route.ts';
import { useHasRole, useSession } from './session.ts';

const pages = [
  { path: '/', name: 'Fleet', Content: FleetPage },
  { path: '/search', name: 'Search', Content: SearchPage },
  { path: '/reports', name: 'Reports', Content: ReportsPage },
  { path: '/sources', name: 'Sources', Content: SourcesPage },
  { path: '/checks', name: 'Checks', Content: ChecksPage },
  { path: '/alerts', name: 'Alerts', Content: AlertsPage },
  { path: '/audit', name: 'Audit', Content: AuditPage },
  { path: '/access', name: 'Access', Content: AccessPage },
  { path: '/tokens', name: 'Tokens', Content: TokensPage, forAdmins: true },
  { path: '/probers', name: 'Probers', Content: ProbersPage, forOperator: true },
];

interface Props {
  signOut: (error?: Error) => void;
  updateCaller: (client: RollcallClient, caller: Whoami) => void;
}

export function Shell({ signOut, updateCaller }: Props): ReactNode {
  const { client, caller } = useSession();
  const queries = useQueryClient();
  const isPerson = caller.grants !== undefined;
  const refetch = useCallback(() => {
    void queries.invalidateQueries();
    if (!isPerson) return;
    client.call('whoami', {}).then(
      (now) => updateCaller(client, now),
      () => {},
    );
  }, [queries, isPerson, client, updateCaller]);
  const fleet = useLiveFleet(client, refetch, signOut);
  const isAdmin = useHasRole('admin');
  const { path } = useRoute();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);

  const shown = pages.filter(
    ({ forAdmins, forOperator }) =>
      (isAdmin || !forAdmins) && (caller.actor === 'root' || !forOperator),
  );
  const Content = shown.find((page) => page.path === path)?.Content;
  const [, cluster] = /^\/clusters\/([a-z\d-]+)$/.exec(path) ?? [];
  return (
    <FleetContext value={fleet}>
      <header className="top">
        <a className="brand" href={href('/')}>
          <img src={mark} alt="" /> Rollcall
        </a>
        <nav aria-label="Pages">
          {shown.map((page) => (
            <a
              key={page.path}
              href={href(page.path)}
              aria-current={page.path === (cluster ? '/' : path) && 'page'}
            >
              {page.name}
            </a>
          ))}
        </nav>
        <span className="who" title={caller.actor}>
          {caller.actorName ?? caller.actor} · {caller.role} in {caller.org}
        </span>
        <ThemeButton />
        <button className="quiet" onClick={() => signOut()}>
          Sign out
        </button>
        {fleet.lostSince && (
          <p className="lost" role="alert">
            <strong>Not live.</strong> The connection to Rollcall was lost at{' '}
            {fleet.lostSince.toLocaleTimeString()}, so this may be out of date. Trying again.
          </p>
        )}
      </header>
      <main ref={main} tabIndex={-1} className={fleet.lostSince && 'stale'}>
        {cluster && <ClusterPage key={cluster} name={cluster} />}
        {Content && <Content />}
        {!cluster && !Content && <Page title="No such page">Choose one above.</Page>}
      </main>
    </FleetContext>
  );
}
