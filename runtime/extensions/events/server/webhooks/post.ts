// The one way out to a subscriber's URL. `fetch` cannot be held to an address that has been checked, so this uses Node's
// own client, and a runtime that lacks it offers no webhooks.
import type { Agent, ClientRequest } from 'node:http';
import type { DeliveryFailure } from '../../../../../generated/extensions/events/index.js';
import { InvalidParamsError } from '../../../../index.js';
import { DROPS_LEFTOVER_WORK } from '../../../../server/extension.js';
import { BoundedMap } from '../../../../util/bounded-map.js';
import { ByteGatherer } from '../../../../util/bytes.js';
import { isLoopback, quote } from '../../../../util/text.js';
import { afterDelay, withTimeout, type Timer } from '../../../../util/waits.js';
import { isPublicAddress, literalAddressOf } from './addresses.js';

/** An endpoint's answer, or why there was none. */
export type Outcome = { readonly status: number; readonly body: Uint8Array } | DeliveryFailure;

const TIMEOUT_MS = 5000;
/** Only a challenge's echo is ever read. */
const MAX_ANSWER_BYTES = 4096;
/** Idle connections are dropped before Node's own servers would drop them. */
const AGENT_OPTIONS = { keepAlive: true, maxSockets: 100, timeout: 4000 };
const ADDRESS_TTL_MS = 30_000;
const MAX_HOSTS_KEPT = 10_000;

/** Whether this runtime can deliver to webhooks. */
export function canPost(): boolean {
  if (DROPS_LEFTOVER_WORK || typeof globalThis.process?.getBuiltinModule !== 'function') return false;
  // Deno 2.5 checks a certificate against the address and not the name, and never ends some failed requests.
  // 2.9 is the first version that is known to do neither.
  const { deno } = process.versions;
  return deno === undefined || deno.localeCompare('2.9', 'en', { numeric: true }) >= 0;
}

/** Posts to public HTTPS addresses only, and follows no redirect. */
export class Poster {
  readonly #allowedOrigins: readonly string[];
  readonly #agents = new Map<string, Agent>();
  readonly #requests = new Set<ClientRequest>();
  /** Look-ups share a few threads with the file system, so a busy host is not looked up for every event. */
  readonly #lookups = new BoundedMap<{ addresses: Promise<string[]>; until: number }>(MAX_HOSTS_KEPT);

  constructor(unsafeAllowOrigins: readonly string[] = []) {
    this.#allowedOrigins = unsafeAllowOrigins.map((origin) => new URL(origin).origin);
  }

  /** Parses a subscriber's URL, and throws if its text alone rules it out. */
  checkUrl(text: string): URL {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    const refusal = url ? this.#refusalOf(url) : 'is not a URL';
    if (url && !refusal) return url;
    throw new InvalidParamsError(`The webhook URL ${refusal}.`);
  }

  /** Never rejects. A refused address looks like a refused connection, so that a subscriber cannot map the network. */
  async post(url: URL, headers: Record<string, string>, body: Uint8Array): Promise<Outcome> {
    if (this.#refusalOf(url)) return 'connection_refused';
    const addresses = await this.#addressesOf(url);
    const isAllowed = this.#allowedOrigins.includes(url.origin) || addresses.every(isPublicAddress);
    for (const address of isAllowed ? addresses : []) {
      let outcome = await this.#postTo(address, url, headers, body);
      if (outcome === 'stale') outcome = await this.#postTo(address, url, headers, body);
      if (outcome !== 'unreachable' && outcome !== 'stale') return outcome;
    }
    return 'connection_refused';
  }

  /** Fails the posts that are under way, and closes the connections. */
  close(): void {
    for (const request of this.#requests) request.destroy();
    for (const agent of this.#agents.values()) agent.destroy();
    this.#agents.clear();
  }

  #refusalOf(url: URL): string | undefined {
    if (url.username || url.password) return 'may not hold a user name or a password';
    if (/^https?:$/.test(url.protocol) && this.#allowedOrigins.includes(url.origin)) return undefined;
    const remedy = `, unless the server lists ${quote(url.origin)} in unsafeAllowOrigins`;
    if (url.protocol !== 'https:') return `must use HTTPS${remedy}`;
    const literal = literalAddressOf(url);
    const isPrivate = literal === undefined ? isLoopback(url.hostname) : !isPublicAddress(literal);
    return isPrivate ? `must have a public address${remedy}` : undefined;
  }

  /** Returns none if the name cannot be resolved. */
  #addressesOf(url: URL): Promise<string[]> | string[] {
    const literal = literalAddressOf(url);
    if (literal !== undefined) return [literal];
    const { hostname } = url;
    const known = this.#lookups.get(hostname);
    if (known && known.until > Date.now()) return known.addresses;
    const lookup = process.getBuiltinModule('node:dns').promises.lookup(hostname, { all: true });
    const addresses = withTimeout(lookup, TIMEOUT_MS, 'No answer came.').then(
      // IPv4 comes first, since a broken IPv6 route would use up every attempt's time.
      (found) => found.toSorted((a, b) => a.family - b.family).map(({ address }) => address),
      () => (this.#lookups.delete(hostname), []),
    );
    this.#lookups.set(hostname, { addresses, until: Date.now() + ADDRESS_TTL_MS });
    return addresses;
  }

  /** Connects to the address that was checked. The name goes only into `Host` and the TLS handshake. */
  #postTo(
    address: string,
    url: URL,
    headers: Record<string, string>,
    body: Uint8Array,
  ): Promise<Outcome | 'unreachable' | 'stale'> {
    const isSecure = url.protocol === 'https:';
    const client = isSecure ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
    let agent = this.#agents.get(url.protocol);
    if (!agent) this.#agents.set(url.protocol, (agent = new client.Agent(AGENT_OPTIONS)));
    const request = client.request({
      agent,
      host: address,
      port: url.port || undefined,
      servername: literalAddressOf(url) === undefined ? url.hostname : '',
      method: 'POST',
      path: url.pathname + url.search,
      headers: { ...headers, host: url.host, 'content-length': body.length },
    });
    this.#requests.add(request);

    return new Promise((resolve) => {
      /** What it would mean if the connection ended now. */
      let outcome: Outcome | 'unreachable' | 'stale' = 'connection_refused';
      let timer: Timer | undefined;
      request.on('socket', (socket) => {
        // The time that it waited for a free connection is not the endpoint's fault.
        timer = afterDelay(TIMEOUT_MS, () => {
          if (typeof outcome === 'string') outcome = 'timeout';
          request.destroy();
        });
        outcome = socket.connecting ? 'unreachable' : 'stale';
        if (!socket.connecting) return;
        socket.once('connect', () => (outcome = isSecure ? 'tls_error' : 'connection_refused'));
        socket.once('secureConnect', () => (outcome = 'connection_refused'));
      });
      request.on('response', (response) => {
        const answer = new ByteGatherer();
        const status = response.statusCode as number;
        outcome = { status, body: answer.take() };
        response.on('data', (chunk: Uint8Array) => {
          answer.add(chunk);
          if (answer.size > MAX_ANSWER_BYTES) request.destroy();
        });
        response.on('end', () => settle({ status, body: answer.take() }));
      });
      const settle = (result: typeof outcome): void => {
        clearTimeout(timer);
        // After `close`, nothing is tried again.
        resolve(this.#agents.size === 0 && typeof result === 'string' ? 'connection_refused' : result);
        this.#requests.delete(request);
      };
      request.on('error', () => settle(outcome)).on('close', () => settle(outcome));
      request.end(body);
    });
  }
}
