import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import open from 'open';
import { callLogin, redirectUriOf, RollcallError } from '#client';
import type { SessionTokens } from '#contract';
import { messageOf, printNote } from '#terminal';

const BROWSER_WAIT_MINUTES = 10;
const SLOW_DOWN_SECONDS = 5;
const MAX_FAILED_POLLS = 12;

/** Resolves when a browser brings the answer with this state. Any other request gets a 404. */
function answerAt(
  server: Server,
  state: string,
): Promise<{ answer: string; response: ServerResponse }> {
  return new Promise((resolve, reject) => {
    const late = `Nobody signed in within ${BROWSER_WAIT_MINUTES} minutes. If the browser is on another machine, use --device.`;
    setTimeout(() => reject(new Error(late)), BROWSER_WAIT_MINUTES * 60_000).unref();
    server.on('request', (request, response) => {
      const url = URL.parse(request.url ?? '', 'http://127.0.0.1');
      if (url?.searchParams.get('state') === state) resolve({ answer: url.search, response });
      else response.writeHead(404).end();
    });
  });
}

function openBrowser(url: string): void {
  // The system would open any other scheme with whatever program claims it.
  if (!/^https?:\/\//.test(url))
    throw new Error('The server gave a sign-in page that is no web address.');
  printNote(`Sign in with the browser that opens now, or go to:\n${url}`);
  const { BROWSER: name } = process.env;
  // The address is on the screen, so a machine with no browser is no failure.
  open(url, name ? { app: { name } } : {}).then(
    (browser) => browser.on('error', () => {}),
    () => {},
  );
}

/**
 * The authorization code flow. `finish` runs before the browser gets its page, so that the page can
 * say how the sign-in ended.
 */
export async function signInWithBrowser<Result>(
  url: string,
  finish: (tokens: SessionTokens) => Promise<Result>,
): Promise<Result> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const { port } = server.address() as AddressInfo;
    const started = await callLogin(url, 'startBrowserLogin', {
      redirectUri: redirectUriOf(url),
      port,
    });
    openBrowser(started.url);
    const { answer, response } = await answerAt(server, started.state);
    const result = callLogin(url, 'finishBrowserLogin', { ticket: started.ticket, answer }).then(
      finish,
    );
    const page = await result.then(
      () => 'You are signed in to Rollcall. You can close this tab.',
      messageOf,
    );
    response.writeHead(200, {
      'Content-Type': 'text/plain; charset=utf-8',
      'X-Content-Type-Options': 'nosniff',
    });
    if (!response.destroyed) await once(response.end(page), 'close');
    return await result;
  } finally {
    server.close().closeAllConnections();
  }
}

/** The device code flow, for a machine with no browser. */
export async function signInWithCode(url: string): Promise<SessionTokens> {
  const started = await callLogin(url, 'startDeviceLogin');
  printNote(`On any device, go to ${started.url} and enter the code ${started.userCode}`);
  if (started.urlWithCode) printNote(`Or open ${started.urlWithCode}`);
  let { interval } = started;
  let failures = 0;
  for (;;) {
    await sleep(interval * 1000);
    try {
      const { tokens, slowDown } = await callLogin(url, 'pollDeviceLogin', {
        ticket: started.ticket,
      });
      if (tokens) return tokens;
      if (slowDown) interval += SLOW_DOWN_SECONDS;
      failures = 0;
    } catch (error) {
      const mayPass = error instanceof RollcallError && error.code === 'unavailable';
      if (!mayPass || ++failures === MAX_FAILED_POLLS) throw error;
    }
  }
}
