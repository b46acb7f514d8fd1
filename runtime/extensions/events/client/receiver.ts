import {
  MAX_WEBHOOK_BODY_BYTES,
  SUBSCRIPTION_ID_HEADER,
} from '../../../../generated/extensions/events/index.js';
import { parseExactly } from '../../../client/extension.js';
import { ByteGatherer, fromUtf8 } from '../../../util/bytes.js';
import { canonicalJson } from '../../../util/json.js';
import { readLimits, WHOLE_NUMBER } from '../../../util/limits.js';
import { ignore } from '../../../util/promises.js';
import { messageOf } from '../../../util/text.js';
import { OPEN_MODE, type Mode, type Session } from './session.js';
import { WebhookMode, type Answer } from './webhook.js';

/** The options of `webhookReceiver`. */
export interface WebhookReceiverOptions {
  /** The public HTTPS URL at which servers reach this receiver, and no other process. */
  url: string | URL;
  /** How long a subscription should outlive this process. It is refreshed twice in that time. Default: 10 min. */
  ttlMs?: number;
}

/** The parts of a request of `node:http` that a receiver uses. */
interface NodeRequest extends AsyncIterable<Uint8Array> {
  readonly method?: string | undefined;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly readableEnded: boolean;
  /** What a framework has read of it already. */
  readonly body?: unknown;
}

interface NodeResponse {
  writeHead(status: number, headers: Record<string, string>): unknown;
  end(text?: string): unknown;
}

/** The endpoint for any number of webhook subscriptions, to any number of servers. */
export interface WebhookReceiver {
  /** Serves a delivery, for a framework that has `Request` and `Response`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Serves a delivery, for `node:http` and Express. Put it ahead of any body parser. */
  readonly listener: (request: NodeRequest, response: NodeResponse) => void;
  /** @internal What `subscribe` calls. */
  [OPEN_MODE](session: Session): Mode;
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const SIGNED_HEADERS = ['webhook-id', 'webhook-timestamp', 'webhook-signature'] as const;

/** The cause is named, since a signature is over the bytes and a parsed body would fail it without a hint. */
const ALREADY_PARSED: Answer = {
  status: 500,
  text: 'The body has been parsed already. Put the receiver ahead of the parser.',
};

function headersFor({ status, text }: Answer): Record<string, string> {
  if (status === 405) return { allow: 'POST' };
  return text === undefined ? {} : { 'content-type': status === 200 ? 'application/json' : 'text/plain' };
}

async function* chunksOf({ body }: Request): AsyncIterable<Uint8Array> {
  const reader = body?.getReader();
  for (let chunk; (chunk = (await reader?.read())?.value);) yield chunk;
}

/** Routes each delivery to the subscription whose secret has signed it. */
class Router {
  readonly #url: string;
  readonly #ttlMs: number;
  /** By id. Two servers may use the same one. Those that wait for their id are under `undefined`. */
  readonly #modes = new Map<string | undefined, Set<WebhookMode>>();
  readonly #keys = new Set<string>();

  constructor(options: WebhookReceiverOptions) {
    this.#url = new URL(options.url).href;
    this.#ttlMs = readLimits({ ttlMs: 10 * 60_000 }, options, WHOLE_NUMBER).ttlMs;
  }

  open(session: Session): Mode {
    // A server takes two subscriptions with the same name, arguments and URL for one, so a twin gets a URL of its own.
    const url = new URL(this.#url);
    const keyOf = (): string => canonicalJson([url.href, session.target]);
    for (let copy = 2; this.#keys.has(keyOf()); copy++) url.searchParams.set('mcpwright-copy', String(copy));
    const key = keyOf();
    let filedUnder: string | undefined;
    const mode = new WebhookMode(session, url.href, this.#ttlMs, (change) => {
      const filed = this.#modes.get(filedUnder);
      if (filed?.delete(mode) && filed.size === 0) this.#modes.delete(filedUnder);
      filedUnder = mode.id;
      if (change === 'named') this.#file(mode);
      else this.#keys.delete(key);
    });
    this.#keys.add(key);
    this.#file(mode);
    return mode;
  }

  /** Never rejects. */
  async answer(
    method: string | undefined,
    header: (name: string) => unknown,
    chunks: Chunks,
  ): Promise<Answer> {
    if (method !== 'POST') return { status: 405 };
    const missing = [...SIGNED_HEADERS, SUBSCRIPTION_ID_HEADER].find((name) => !header(name));
    if (missing) return { status: 400, text: `The header ${missing} is missing.` };
    const tooLarge = { status: 413, text: `A delivery may have ${MAX_WEBHOOK_BODY_BYTES} bytes at most.` };
    if (Number(header('content-length')) > MAX_WEBHOOK_BODY_BYTES) return tooLarge;
    try {
      const gathered = new ByteGatherer();
      for await (const chunk of chunks) {
        if (gathered.size + chunk.length > MAX_WEBHOOK_BODY_BYTES) return tooLarge;
        gathered.add(chunk);
      }
      const body = gathered.take();
      const headers = Object.fromEntries(SIGNED_HEADERS.map((name) => [name, String(header(name))]));
      const named = this.#modes.get(String(header(SUBSCRIPTION_ID_HEADER)));
      // A challenge, and sometimes an event, comes before the answer that gives the id.
      const mode = [...(named ?? []), ...(this.#modes.get(undefined) ?? [])].find((each) =>
        each.isSigned(body, headers),
      );
      if (mode) return await mode.receive(parseExactly(fromUtf8(body)), String(header('webhook-id')));
      if (named)
        return { status: 401, text: 'The signature is wrong, or its time is more than five minutes off.' };
      return { status: 503, text: 'No such subscription is open here.' };
    } catch (error) {
      return { status: 400, text: messageOf(error) };
    }
  }

  #file(mode: WebhookMode): void {
    this.#modes.set(mode.id, (this.#modes.get(mode.id) ?? new Set()).add(mode));
  }
}

/**
 * Returns the endpoint for webhook deliveries. Serve it at `url`, and pass it to `subscribe`. It makes the secrets,
 * answers the server's challenge, verifies each signature, and has each subscription refreshed in time.
 *
 * @example
 * const receiver = webhookReceiver({ url: 'https://desk.example.com/hooks' });
 * app.post('/hooks', receiver.listener);
 * const incidents = await subscribe(client, incidentCreated, {}, { receiver });
 */
export function webhookReceiver(options: WebhookReceiverOptions): WebhookReceiver {
  const router = new Router(options);
  return {
    async fetch(request) {
      const answer = request.bodyUsed
        ? ALREADY_PARSED
        : await router.answer(request.method, (name) => request.headers.get(name), chunksOf(request));
      return new Response(answer.text, { status: answer.status, headers: headersFor(answer) });
    },
    listener(request, response) {
      const send = (answer: Answer): void => {
        response.writeHead(answer.status, headersFor(answer));
        response.end(answer.text);
      };
      const chunks = request.body instanceof Uint8Array ? [request.body] : request;
      if (chunks === request && request.readableEnded) return send(ALREADY_PARSED);
      // A framework that has answered first, as on a timeout, makes the second answer throw.
      router
        .answer(request.method, (name) => request.headers[name], chunks)
        .then(send)
        .catch(ignore);
    },
    [OPEN_MODE]: (session) => router.open(session),
  };
}
