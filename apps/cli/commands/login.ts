import type { Command } from 'commander';
import { callLogin, describeActor, loginOf, mayUseGateway, RollcallClient } from '#client';
import type { SessionTokens, Whoami } from '#contract';
import { messageOf, print, printNote } from '#terminal';
import { printCredential } from '../login/credential.ts';
import { currentServer, serverUrl } from '../login/saved.ts';
import { forgetLogin, freshLogin, saveLogin } from '../login/session.ts';
import { examples } from './options.ts';

function chosenServer(given: string | undefined): string {
  const text = given?.trim() || currentServer();
  if (text) return serverUrl(text.includes('://') ? text : `https://${text}`);
  throw new Error(
    'No server is known. Run "rollcall login URL", with the address of your Rollcall.',
  );
}

/** Keeps a sign-in only if Rollcall lets the person in. */
async function keep(url: string, tokens: SessionTokens): Promise<Whoami> {
  const caller = await new RollcallClient({ url, token: tokens.token }).call('whoami', {});
  await saveLogin(url, loginOf(tokens));
  if (!tokens.refreshToken)
    printNote(
      'The issuer gave no refresh token, so you must sign in again when this token expires.',
    );
  return caller;
}

async function login(given: string | undefined, { device }: { device?: boolean }): Promise<void> {
  const url = chosenServer(given);
  const { signInWithBrowser, signInWithCode } = await import('../login/flows.ts');
  const caller = await (device
    ? keep(url, await signInWithCode(url))
    : signInWithBrowser(url, (tokens) => keep(url, tokens)));
  print(`Signed in to ${url} as ${describeActor(caller)}, in the org ${caller.org}.`);

  const { ROLLCALL_URL, ROLLCALL_TOKEN, ROLLCALL_TOKEN_FILE } = process.env;
  if (ROLLCALL_TOKEN || ROLLCALL_TOKEN_FILE) {
    printNote(
      `Unset ROLLCALL_TOKEN${ROLLCALL_TOKEN ? '' : '_FILE'}, or commands will use that token instead.`,
    );
  } else if (chosenServer(ROLLCALL_URL) !== url) {
    printNote('Unset ROLLCALL_URL, or commands will use that server instead.');
  } else if (mayUseGateway(caller)) {
    printNote('To add your clusters to kubectl, run "rollcall kubeconfig --merge".');
  }
}

async function logout(given: string | undefined): Promise<void> {
  const url = chosenServer(given);
  const forgotten = await forgetLogin(url);
  if (!forgotten) return print(`You were not signed in to ${url}.`);
  print(`Signed out of ${url}.`);
  if (!forgotten.refreshToken) return;
  const problem = await callLogin(url, 'endLogin', { refreshToken: forgotten.refreshToken }).then(
    ({ revoked }) => !revoked && 'The issuer has no way to revoke one.',
    messageOf,
  );
  if (problem) printNote(`The refresh token is deleted here, but was not revoked. ${problem}`);
}

export function addLoginCommands(program: Command): void {
  const server = [
    '[url]',
    "Rollcall's address (default: ROLLCALL_URL, or that of the last login)",
  ] as const;
  program
    .command('login')
    .description('sign in with SSO, and use that server from now on')
    .argument(...server)
    .option('--device', 'print a code to enter on another device, and open no browser')
    .addHelpText('after', examples('login https://rollcall.example.com', 'login --device'))
    .action(login);

  program
    .command('logout')
    .description('sign out, and revoke the refresh token')
    .argument(...server)
    .action(logout);

  program
    .command('credential')
    .description("print your token for kubectl; a signed-in person's kubeconfig runs this")
    .argument(...server)
    .action(async (given: string | undefined) =>
      printCredential(await freshLogin(chosenServer(given))),
    );
}
