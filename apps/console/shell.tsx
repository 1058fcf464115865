import { useEffect, useReducer, useRef, type ReactNode } from 'react';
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
import { DialogHost } from './parts/dialog.tsx';
import { Page } from './parts/page.tsx';
import { ThemeButton } from './parts/theme-button.tsx';
import { href, useRoute } from './route.ts';
import { useScrollMemory } from './scroll.ts';
import { useHasRole, useSession } from './session.ts';
import { signOut } from './sign-in-state.ts';

const pages = [
  { path: '/', name: 'Fleet', Content: FleetPage },
  { path: '/alerts', name: 'Alerts', Content: AlertsPage },
  { path: '/checks', name: 'Checks', Content: ChecksPage },
  { path: '/search', name: 'Search', Content: SearchPage },
  { path: '/reports', name: 'Reports', Content: ReportsPage },
  { path: '/sources', name: 'Sources', Content: SourcesPage },
  { path: '/audit', name: 'Audit', Content: AuditPage },
  { path: '/access', name: 'Access', Content: AccessPage },
  { path: '/tokens', name: 'Tokens', Content: TokensPage, forAdmins: true },
  { path: '/probers', name: 'Probers', Content: ProbersPage, forOperator: true },
];

export function Shell(): ReactNode {
  const { client, caller } = useSession();
  const fleet = useLiveFleet(client);
  const isAdmin = useHasRole('admin');
  const { path } = useRoute();
  const main = useRef<HTMLElement>(null);
  useEffect(() => main.current?.focus({ preventScroll: true }), [path]);
  useScrollMemory();
  // A click on the page that is open changes no URL, and must still clear what was typed in it.
  const [visits, countVisit] = useReducer((count: number) => count + 1, 0);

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
              onClick={() => location.hash === href(page.path) && countVisit()}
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
        <button className="quiet" onClick={signOut}>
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
        <DialogHost>
          {cluster && <ClusterPage key={cluster} name={cluster} />}
          {Content && <Content key={visits} />}
          {!cluster && !Content && <Page title="No such page">Choose one above.</Page>}
        </DialogHost>
      </main>
    </FleetContext>
  );
}
