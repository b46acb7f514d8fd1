import type { ClientAuth } from '../runtime/client/index.js';
import { browserLogin, type BrowserLoginOptions } from '../runtime/node/index.js';
import { memoryTokenStore, oauth, type OAuthOptions, type TokenStore } from '../runtime/oauth/index.js';
import type { EntryOAuth, HttpEntry } from './config/types.js';

/** The options of `browserAuth`: those of `oauth` and of `browserLogin`. What an entry says of its login comes first. */
export interface BrowserAuthOptions extends Partial<OAuthOptions>, BrowserLoginOptions {}

/** Two entries with one URL may stand for two accounts, so each has a part of the store to itself. */
function partOf(store: TokenStore, name: string): TokenStore {
  const own = (key: string): string => `${key} as ${JSON.stringify(name)}`;
  return {
    get: (key) => store.get(own(key)),
    set: (key, value) => store.set(own(key), value),
    delete: (key) => store.delete(own(key)),
    lock: (key, work) => store.lock(own(key), work),
  };
}

/** Hosts do not write down a client's issuer. An id without a secret is public, so any issuer may see it. */
function clientOf({ clientId: id, clientSecret: secret, issuer }: EntryOAuth): OAuthOptions['client'] {
  if (id === undefined) return undefined;
  return issuer === undefined ? () => ({ id }) : { issuer, id, secret };
}

/**
 * Returns the `auth` option that logs the user in through the browser, at each server that asks for it. Every entry
 * gets a flow and tokens of its own, with the client and the scopes that the config gives it.
 *
 * @example
 * const client = await connectAll('mcp.json', { auth: browserAuth({ store: fileTokenStore(path) }) });
 */
export function browserAuth(options: BrowserAuthOptions = {}): (entry: HttpEntry) => ClientAuth {
  const { store = memoryTokenStore(), open } = options;
  return ({ name, oauth: settings }) =>
    oauth({
      ...options,
      login:
        options.login ?? browserLogin({ open, redirectUri: settings.redirectUri ?? options.redirectUri }),
      client: clientOf(settings) ?? options.client,
      scopes: settings.scopes ?? options.scopes,
      store: partOf(store, name),
    });
}
