import { ErrorCode, InternalError, type ProtocolError, type RequestId } from '../../../generated/index.js';
import type { Caller } from '../../protocol/caller.js';
import { RefusalCode } from '../../protocol/errors.js';
import { EVENT_STREAM_TYPE, JSON_TYPE, mediaType, type HttpHeaders } from '../../protocol/headers.js';
import { toUtf8 } from '../../util/bytes.js';
import { MAX_DELAY_MS } from '../../util/waits.js';
import { errorResponse, publicError } from '../failures.js';
import { DROPS_LEFTOVER_WORK, type ServerConfig } from '../options.js';
import type { ReplySink } from '../request.js';
import type { RunningRequest } from '../server.js';
import type { ServerAuth } from './auth.js';
import type { Budget } from './budget.js';
import { Download, PIECE_BYTES } from './download.js';
import type { HttpExchange, ResponseHeaders } from './exchange.js';

/** Other errors are a handler's answer, which travels in a 200. */
const STATUS_BY_CODE = new Map<number, number>([
  [ErrorCode.MethodNotFound, 404],
  [ErrorCode.HeaderMismatch, 400],
  [ErrorCode.MissingRequiredClientCapability, 400],
  [ErrorCode.UnsupportedProtocolVersion, 400],
  [RefusalCode.Forbidden, 403],
  [RefusalCode.RateLimited, 429],
  [RefusalCode.Unavailable, 503],
]);

const STREAM_HEADERS: ResponseHeaders = {
  'content-type': EVENT_STREAM_TYPE,
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};

/** This is no 503, which would tell the client that the request is safe to repeat. */
const NO_ROOM = 'The request ran, but the server has no room for its answer (maxBufferedBytes).';

interface Accepted {
  readonly json: boolean;
  readonly stream: boolean;
}

const BOTH: Accepted = { json: true, stream: true };
const USUAL = `${JSON_TYPE}, ${EVENT_STREAM_TYPE}`;

/** The most specific range that covers a type decides, and `q=0` rules it out. @see https://www.rfc-editor.org/rfc/rfc9110#name-accept */
function readAccept(header: string | undefined): Accepted {
  if (header === USUAL || !header) return BOTH;
  const ranges = new Map(
    header.split(',').map((range) => [mediaType(range), !/;\s*q=0(\.0*)?\s*(;|$)/i.test(range)]),
  );
  const accepts = (type: string): boolean =>
    ranges.get(type) ?? ranges.get(type.replace(/\/.*/, '/*')) ?? ranges.get('*/*') ?? false;
  return { json: accepts(JSON_TYPE), stream: accepts(EVENT_STREAM_TYPE) };
}

/** Answers one HTTP request. The answer is plain JSON unless something has to be sent before it. */
export class HttpReply implements ReplySink {
  readonly trusted = false;
  readonly exchange: HttpExchange;
  /** The headers that handlers see. */
  headers: HttpHeaders;
  readonly accepted: Accepted;
  readonly sizeLimit: ReplySink['sizeLimit'];
  /** These are sent with whatever the response turns out to be. */
  readonly responseHeaders: ResponseHeaders = {};
  auth: Caller | undefined;
  /** Gives back what the request's body holds of the budget. */
  releaseBody: (() => void) | undefined;
  readonly #config: ServerConfig;
  readonly #serverAuth: ServerAuth | undefined;
  readonly #budget: Budget;
  #download: Download | undefined;
  /** The notifications that wait for the last of their batch. */
  #gathered = '';
  #running: RunningRequest | undefined;
  #keepAlive: ReturnType<typeof setInterval> | undefined;

  constructor(
    exchange: HttpExchange,
    config: ServerConfig,
    serverAuth: ServerAuth | undefined,
    maxBodyBytes: number,
    budget: Budget,
  ) {
    this.#budget = budget;
    this.sizeLimit = { bytes: maxBodyBytes, option: 'maxBodyBytes' };
    this.exchange = exchange;
    this.headers = exchange.headers;
    this.accepted = readAccept(exchange.headers.accept);
    this.#config = config;
    this.#serverAuth = serverAuth;
  }

  unread(): number {
    return this.#download?.unread() ?? 0;
  }

  onDrain(callback: () => void): void {
    this.#download?.onDrain(callback);
  }

  notify(json: string, more = false): void {
    if (!this.accepted.stream) return;
    const text = `${this.#gathered}event: message\ndata: ${json}\n\n`;
    this.#gathered = more ? text : '';
    if (!more) this.#write(text);
  }

  reply(json: string, id: RequestId | undefined, error?: ProtocolError): void {
    this.#settle();
    this.onHandlerEnd();
    if (!this.#budget.admitsAnswer(json.length)) {
      error = new InternalError(NO_ROOM);
      json = errorResponse(error, id);
    }
    const status = error ? (error.status ?? STATUS_BY_CODE.get(error.code) ?? 200) : 200;
    if (this.#download || (status === 200 && !this.accepted.json)) {
      this.notify(json);
      return this.#download?.end();
    }
    if (!error) return this.sendJson(status, json);
    try {
      this.#explain(error, status);
      this.sendJson(status, json);
    } catch (cause) {
      // The challenge is the application's text, and may hold what no header can.
      delete this.responseHeaders['www-authenticate'];
      this.sendJson(500, errorResponse(publicError(cause, this.#config), id));
    }
  }

  endStream(_id: RequestId, stalled: boolean): void {
    if (stalled) this.#download?.destroy();
  }

  onHandlerEnd(): void {
    this.releaseBody?.();
    this.releaseBody = undefined;
  }

  /** Answers with an error. Returns false, so that a check can end with `return reply.refuse(…)`. */
  refuse(error: ProtocolError, id?: RequestId): false {
    this.reply(errorResponse(error, id), id, error);
    return false;
  }

  sendJson(status: number, json: string): void {
    this.responseHeaders['content-type'] = JSON_TYPE;
    if (json.length <= PIECE_BYTES) return this.exchange.respond(status, this.responseHeaders, json);
    const bytes = toUtf8(json);
    const download = this.#open(status, { 'content-length': String(bytes.length) });
    download.write(bytes);
    download.end();
  }

  /** Keeps the connection alive while the request runs, and cancels the request if its client leaves. */
  follow(running: RunningRequest, keepAliveMs: number): void {
    this.#running = running;
    this.#startKeepAlive(keepAliveMs);
    this.exchange.onLeave(() => {
      this.#running?.cancel('The client has gone.');
      this.#settle();
      // Outside workerd the handler may go on, and its request's body stays in memory with it.
      if (DROPS_LEFTOVER_WORK) this.onHandlerEnd();
    });
  }

  /** Writes a comment, which opens the stream and shows that it is alive. */
  comment(): void {
    this.#write(':\n\n');
  }

  /** Ends the response as a stream that holds no reply. */
  endUnanswered(): void {
    this.#settle();
    this.comment();
    this.#download?.end();
  }

  /** Proxies drop a connection that stays silent, so a slow answer turns into a stream of comments. */
  #startKeepAlive(intervalMs: number): void {
    if (!this.accepted.stream) return;
    this.#keepAlive = setInterval(
      () => this.unread() === 0 && this.comment(),
      Math.min(intervalMs, MAX_DELAY_MS),
    );
  }

  /** Lets go of the request, whose body and result must not stay in memory while its answer is being read. */
  #settle(): void {
    this.#running = undefined;
    clearInterval(this.#keepAlive);
  }

  #write(text: string): void {
    (this.#download ?? this.#open(200, STREAM_HEADERS)).write(toUtf8(text));
  }

  #open(status: number, headers: ResponseHeaders): Download {
    const download = new Download(this.exchange, this.#budget);
    this.exchange.openStream(status, { ...this.responseHeaders, ...headers }, download);
    return (this.#download = download);
  }

  /** Adds the headers that tell an HTTP client what to do about the error. */
  #explain({ data }: ProtocolError, status: number): void {
    const { retryAfterMs, requiredScopes } = Object(data) as Record<string, unknown>;
    if (status === 429 || status === 503) {
      this.responseHeaders['retry-after'] = String(Math.ceil(Number(retryAfterMs) / 1000) || 1);
    }
    if (status === 403 && Array.isArray(requiredScopes) && this.#serverAuth && this.auth) {
      this.responseHeaders['www-authenticate'] = this.#serverAuth.insufficientScope(
        requiredScopes,
        this.auth,
      );
    }
  }
}
