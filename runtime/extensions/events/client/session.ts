import type { CallOptions, Client } from '../../../client/index.js';
import type { Inbox } from './inbox.js';

/** What a delivery mode has of the subscription that it serves. */
export interface Session {
  readonly client: Client;
  readonly inbox: Inbox;
  /** Aborts when the subscription is closed. */
  readonly signal: AbortSignal;
  readonly target: { readonly name: string; readonly arguments: Record<string, unknown> };
  readonly minPollMs: number;
  /** The options of each request, with the headers that mirror the arguments. */
  readonly options: CallOptions;
  /** Whether the server has accepted the subscription before. */
  readonly wasAccepted: boolean;
  /** Returns the params that say where delivery is to go on. */
  resumption(): { cursor: string | null; maxAgeMs?: number };
  /** Called whenever the server shows that it serves the subscription. */
  accepted(hasCaughtUp?: boolean): void;
}

/** A way to get a subscription's events. */
export interface Mode {
  /** Fills the inbox until it fails, or has to start again. It is then called anew. */
  run(): Promise<void>;
  /** Gives up what the server holds for it. */
  close?(): Promise<void>;
}

/** The key under which a receiver makes its mode. A client that has no receiver then bundles no code for webhooks. */
export const OPEN_MODE = /* @__PURE__ */ Symbol('openMode');
