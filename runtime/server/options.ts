import {
  MAX_COMPLETION_VALUES,
  type Implementation,
  type ServerCapabilities,
} from '../../generated/index.js';
import { DEFAULT_MAX_DEPTH, DEFAULT_MAX_MESSAGE_BYTES, identityOf } from '../protocol/messages.js';
import { readLimits } from '../util/limits.js';
import { runDetached } from '../util/promises.js';
import { defaultValidator } from '../validation/ajv-validator.js';
import type { Validator } from '../validation/schema.js';
import { StateSealer } from './input/state-sealer.js';
import { cacheHints, type CacheHints } from './results.js';
import type { Bus } from './subscriptions/bus.js';

/** A server's limits. Each is also an option of `Server`. */
export interface ServerLimits {
  /** The size of a message on stdio, and of any response. Default: 32 MiB. */
  maxMessageBytes: number;
  /** How deep a message may nest. Default: 1,000. */
  maxDepth: number;
  /** Requests being served at once, streaming ones aside. As many handlers again may wait for answers. Default: 10,000. */
  maxInFlight: number;
  /** Streaming requests, such as listens, that are open at once. Default: 10,000. */
  maxListenStreams: number;
  /** How many resources and other topics one listen stream may name. A name counts once for each 256 characters. Default: 1,000. */
  maxListenTopics: number;
  /** Unread output on one stream, past which notifications are coalesced. Default: 1 MiB. */
  maxUnreadBytes: number;
  /** How long a listener may stay past `maxUnreadBytes` before it is closed. An HTTP transfer may stall for three times this. Default: 10 s. */
  stallTimeoutMs: number;
  /** The length of a URI that is matched against templates. Default: 8,192. */
  maxUriLength: number;
  /** How many items one page of a list holds. Default: 100. */
  pageSize: number;
  /** How many suggestions one completion sends. Default: 100, which is the most that the protocol allows. */
  maxCompletionValues: number;
  /** How long a question waits for its answer, and sealed state stays valid. Default: 10 min. */
  stateTtlMs: number;
  /** Under replay, how long a question waits for a `ctx.once` that began before it. Default: 30 s. */
  onceTimeoutMs: number;
  /** How long shutdown waits for accepted requests. Default: 10 s. */
  shutdownTimeoutMs: number;
}

const DEFAULT_LIMITS: ServerLimits = {
  maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES,
  maxDepth: DEFAULT_MAX_DEPTH,
  maxInFlight: 10_000,
  maxListenStreams: 10_000,
  maxListenTopics: 1000,
  maxUnreadBytes: 1024 * 1024,
  stallTimeoutMs: 10_000,
  maxUriLength: 8192,
  pageSize: 100,
  maxCompletionValues: MAX_COMPLETION_VALUES,
  stateTtlMs: 10 * 60_000,
  onceTimeoutMs: 30_000,
  shutdownTimeoutMs: 10_000,
};

export interface ServerSettings extends Implementation, Partial<ServerLimits> {
  /** Guidance for the model on how to use this server. */
  instructions?: string;
  /**
   * Secrets of 32 bytes or more that seal `requestState`. The first seals, and all open. Replicas need the same
   * ones. Without them, the key is random and lasts as long as the process.
   *
   * Setting them says that a flow's next round may land on another process, and so turns on {@link replay}: handlers
   * run again from their start after each `ctx.ask`.
   */
  stateKeys?: readonly (string | Uint8Array)[];
  /**
   * Whether `ctx.ask` stops its handler, and runs it again from its start when the answer arrives. Code before the
   * question then runs in every round, and no `finally` runs at the stop. Without replay, the handler simply waits.
   * Default: on with `stateKeys`, with a shared task backend, and on workerd, where a handler cannot outlive its request.
   */
  replay?: boolean;
  /** Carries change notifications to the other replicas. */
  bus?: Bus;
  /** Capabilities to declare beside those that derive from what is registered, as for a server that starts with no tools. */
  capabilities?: ServerCapabilities;
  /** How long, and by whom, discovery and lists may be cached. Default: `ttlMs` 0, private. */
  cache?: CacheHints;
  /** Replaces Ajv for plain JSON Schemas. */
  validator?: Validator;
  /**
   * Whether arguments that fail validation are repaired where they have exactly one lossless reading, such as `"5"`
   * for an integer, JSON text for an object, or `null` for an optional member. Default: `true`.
   */
  repairArguments?: boolean;
  /** Gets each error that is kept from the client, with the reference that the client got. Default: stderr. */
  onError?: (error: unknown, reference: string) => void;
}

/** A server's settings with their defaults filled in, which all of its parts share. */
export interface ServerConfig {
  readonly info: Implementation;
  readonly limits: Readonly<ServerLimits>;
  readonly cache: Readonly<CacheHints>;
  readonly validator: Validator;
  readonly repairArguments: boolean;
  readonly sealer: StateSealer;
  /** Unset until an option, the platform or an extension decides. */
  replay: boolean | undefined;
  /** A mounted server that has none takes its front's. */
  onError: ServerSettings['onError'];
  /** Logs an error that no peer may see, and returns the reference to it. */
  readonly report: (error: unknown) => string;
}

function logError(error: unknown, reference: string): void {
  console.error(`mcpwright: error ${reference}:`, error);
}

/**
 * Whether this is workerd, which drops the work that a request leaves behind, such as a handler that waits.
 * @see https://developers.cloudflare.com/workers/runtime-apis/web-standards/#navigatoruseragent
 */
export const DROPS_LEFTOVER_WORK = globalThis.navigator?.userAgent === 'Cloudflare-Workers';

export function readConfig(settings: ServerSettings): ServerConfig {
  const limits = readLimits(DEFAULT_LIMITS, settings);
  const config: ServerConfig = {
    info: identityOf(settings),
    limits,
    sealer: new StateSealer(settings.stateKeys, limits.stateTtlMs),
    cache: cacheHints(settings.cache),
    validator: settings.validator ?? defaultValidator(),
    repairArguments: settings.repairArguments ?? true,
    replay: settings.replay ?? (settings.stateKeys !== undefined || DROPS_LEFTOVER_WORK || undefined),
    onError: settings.onError,
    report(error) {
      const reference = crypto.randomUUID().slice(0, 8);
      runDetached(
        () => (config.onError ?? logError)(error, reference),
        (failure) => logError(new AggregateError([error, failure], 'onError threw.'), reference),
      );
      return reference;
    },
  };
  return config;
}
