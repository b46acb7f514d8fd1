import { homedir } from 'node:os';
import { join } from 'node:path';
import { browserAuth, type HttpEntry } from 'mcpwright/agents';
import type { ClientAuth } from 'mcpwright/client';
import { browserLogin, fileTokenStore } from 'mcpwright/node';
import {
  auth0,
  cognito,
  entra,
  google,
  oauth,
  OAuthError,
  type Provider,
  type RegisteredClient,
} from 'mcpwright/oauth';
import { InputError } from '../../generator/input-error.js';

export interface LoginOptions {
  login?: boolean;
  'client-id'?: string;
  issuer?: string;
  'redirect-uri'?: string;
}

/** The presets that a login needs, by the issuer's URL. A user can log in at Okta and Keycloak without theirs. */
const PRESETS: [RegExp, (name: string) => Provider][] = [
  [/^https:\/\/login\.microsoftonline\.com\/([\da-f-]{36})\/v2\.0$/, (tenant) => entra({ tenant })],
  [/^https:\/\/cognito-idp\.[\w-]+\.amazonaws\.com\/([\w-]+)$/, (userPoolId) => cognito({ userPoolId })],
  [/^https:\/\/accounts\.google\.com\/?$/, () => google()],
  [/^https:\/\/([\w.-]+\.auth0\.com)\/?$/, (domain) => auth0({ domain })],
];

export function presetFor(issuer: string): Provider | string {
  for (const [pattern, preset] of PRESETS) {
    const match = pattern.exec(issuer);
    if (match) return preset(match[1] ?? '');
  }
  return issuer;
}

function clientFrom({ 'client-id': id, issuer }: LoginOptions): RegisteredClient | undefined {
  if (id === undefined && issuer === undefined) return undefined;
  if (!id || !issuer)
    throw new InputError(
      '--client-id and --issuer go together: a client is shown only to the issuer that registered it.',
    );
  if (!/^https?:\/\//.test(issuer)) throw new InputError('--issuer must be a URL that begins with https://.');
  // The secret is no option, since other users of the machine can read a command line.
  return { issuer: presetFor(issuer), id, secret: process.env.MCPWRIGHT_CLIENT_SECRET || undefined };
}

function tokenFile(): string {
  const { XDG_CONFIG_HOME, APPDATA } = process.env;
  return join(XDG_CONFIG_HOME || APPDATA || join(homedir(), '.config'), 'mcpwright', 'tokens.json');
}

function refuseLogin(): never {
  throw new OAuthError(
    'login-required',
    'Run this on a terminal, or with --login, to log in through the browser',
  );
}

function mayLogIn({ login }: LoginOptions): boolean {
  return login ?? Boolean(process.stderr.isTTY);
}

/** Returns the flows for the servers of a config, on the same terms as `userAuth`. */
export function entryAuth(options: Pick<LoginOptions, 'login'>): (entry: HttpEntry) => ClientAuth {
  const store = fileTokenStore(tokenFile());
  const login = mayLogIn(options) ? undefined : refuseLogin;
  return (entry) => {
    const preset = presetFor(entry.oauth.issuer ?? '');
    const issuers = typeof preset === 'string' ? undefined : [preset];
    return browserAuth({ name: 'mcpwright', store, login, issuers })(entry);
  };
}

/** Returns the command's flow. Where it may not log in, it still uses stored tokens, and a needed login fails at once. */
export function userAuth(options: LoginOptions): ClientAuth {
  try {
    const login = browserLogin({ redirectUri: options['redirect-uri'] });
    return oauth({
      name: 'mcpwright',
      login: mayLogIn(options) ? login : refuseLogin,
      client: clientFrom(options),
      store: fileTokenStore(tokenFile()),
    });
  } catch (error) {
    if (!(error instanceof OAuthError)) throw error;
    throw new InputError(`${error.message.replace('`redirectUri`', '--redirect-uri')}.`);
  }
}
