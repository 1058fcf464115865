import { expect, test } from 'vitest';
import { receivers } from './index.ts';

const notice = {
  kind: 'trigger',
  cluster: 'prod',
  condition: 'Ready',
  labels: { 'example.com/tier-1': 'gold', severity: 'low' },
  since: '2026-01-01T00:00:00.000Z',
  incident: 'one',
  reason: 'TLSError',
  message: '<!channel> & <https://example.com|*click*>\r\nX-Forged: 1',
  event: { type: 'ClusterConditionChanged', time: '2026-01-01T00:00:00.000Z', data: {} },
};
const context = {
  org: 'default',
  subscription: {},
  destination: { url: 'https://example.com', secret: 'whsec_c2VjcmV0' },
  now: 0,
  resendMs: 1000,
  publicUrl: 'https://rollcall.example.com',
};
const render = async (kind, more = {}) =>
  (await receivers[kind].render([{ id: 'id', notice: { ...notice, ...more } }], context))[0];

test("a cluster's text is no markup in Slack", async () => {
  expect(JSON.parse((await render('slack')).body)).toMatchObject({
    text: expect.stringContaining('&lt;!channel&gt; &amp; &lt;https://example.com|*click*&gt;'),
    mrkdwn: false,
  });
});

test("a cluster's labels get legal names in Alertmanager, and replace none of Rollcall's", async () => {
  expect(JSON.parse((await render('alertmanager')).body)[0].labels).toEqual({
    alertname: 'RollcallReady',
    org: 'default',
    cluster: 'prod',
    severity: 'critical',
    label_example_com_tier_1: 'gold',
    label_severity: 'low',
  });
});

test.each(Object.keys(receivers))("a cluster's text reaches no header of %s", async (kind) => {
  expect(JSON.stringify((await render(kind)).headers)).not.toMatch(/Forged|prod|gold/);
});

test.each([
  ['alertmanager', 'clusters/prod'],
  ['pagerduty', 'clusters/prod'],
  ['slack', 'alerts'],
])('an alert for %s links to the console', async (kind, page) => {
  expect((await render(kind)).body).toContain(`https://rollcall.example.com/#/${page}"`);
});

test.each(Object.keys(receivers))(
  '%s is told that a cluster flaps, and only then',
  async (kind) => {
    expect((await render(kind, { flapping: true })).body).toContain('flapping');
    expect((await render(kind, { flapping: false })).body).not.toContain('flapping');
  },
);

test('in Alertmanager a later blindness has labels of its own, and flapping changes none', async () => {
  const labels = async (more) => JSON.parse((await render('alertmanager', more)).body)[0].labels;
  expect(await labels({ wave: 2, flapping: true })).toEqual({ ...(await labels()), wave: '2' });
});
