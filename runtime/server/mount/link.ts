import type { JSONRPCNotification, RequestDescriptor, Result } from '../../../generated/index.js';
import type { ExtensionIdentity } from '../../protocol/extension.js';
import type { MaybePromise } from '../../util/promises.js';
import type { Context } from '../context.js';
import type { ToolEntry } from '../features/provider.js';
import type { Inherited } from '../round.js';
import type { Viewpoint } from './listings.js';

/** A request that a front makes of a mounted server, on behalf of the caller of `ctx`. */
export interface Errand {
  readonly descriptor: RequestDescriptor<unknown, unknown>;
  /** Without `_meta`, the request is the front's own, and says only what its caller is capable of. */
  readonly params: Record<string, unknown>;
  readonly ctx: Context;
  /** The fronts that the request has passed, this one included. */
  readonly trail: string;
  /** Takes the place of `ctx.signal`, for a request that may outlast the caller's. */
  readonly signal?: AbortSignal;
  readonly hear?: (notification: JSONRPCNotification) => void;
  readonly wrappersOf?: Inherited['wrappersOf'];
  /** Makes the front's result of the source's. It is called here to spare each call a promise. */
  readonly finish?: (result: Result) => MaybePromise<Result>;
}

/** The way to a mounted server, which is in this process or behind a client. */
export interface Link extends Viewpoint {
  /** Whether the server runs as the front's caller. One behind a client sees all callers as that client. */
  readonly knowsCaller: boolean;
  readonly extensions: readonly ExtensionIdentity[];
  send(errand: Errand): MaybePromise<Result>;
  /**
   * Returns a registered tool that would run in the front's request just as in one of its own server's. Making that
   * second request would add about a third to the cost of a call.
   */
  plainTool?(name: string): ToolEntry | undefined;
  /** Starts the server's extensions, and keeps them running until `close`. */
  open?(): void;
  close?(): Promise<void>;
}

/** The `_meta` key under which a request's trail crosses a client. */
export const TRAIL_KEY = 'mcpwright/via';
