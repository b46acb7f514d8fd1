import {
  MetaKey,
  MOUNTED_EXTENSIONS,
  ProgressNotification,
  type ClientCapabilities,
  type ProgressNotificationParams,
  type Result,
} from '../../../generated/index.js';
import type { ExtensionIdentity } from '../../protocol/extension.js';
import { RELAYING } from '../../protocol/messages.js';
import type { Context } from '../context.js';
import { TRAIL_KEY, type Errand, type Link } from './link.js';
import type { MountableClient } from './options.js';

/** These members of `_meta` describe the hop from the caller to the front, and the client has its own. */
const OF_THE_HOP: readonly string[] = Object.values(MetaKey);

/** The link to a server behind a `Client`. Of the caller, only capabilities and their own `_meta` cross it. */
export class ClientLink implements Link {
  readonly knowsCaller = false;
  readonly #client: MountableClient;
  readonly #frontHas: (extension: string) => boolean;

  constructor(client: MountableClient, frontHas: (extension: string) => boolean) {
    this.#client = client;
    this.#frontHas = frontHas;
  }

  get extensions(): readonly ExtensionIdentity[] {
    return this.#client.extensions;
  }

  changes(): number {
    return 0;
  }

  /** A caller can write any trail, and the refusal that this earns must not be shared with others. */
  viewOf(ctx: Context): string {
    return JSON.stringify([this.#capabilitiesOf(ctx), ctx.meta[TRAIL_KEY]]);
  }

  send({ descriptor, params, ctx, trail, signal = ctx.signal, hear, finish }: Errand): Promise<Result> {
    const { _meta: given, ...rest } = params;
    const meta: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(given ?? {})) if (!OF_THE_HOP.includes(key)) meta[key] = value;
    meta[MetaKey.clientCapabilities] = this.#capabilitiesOf(ctx);
    meta[TRAIL_KEY] = trail;
    const options = {
      [RELAYING]: true,
      manual: true,
      // The client's cache serves all of the front's callers, and would start each result's lifetime again.
      fresh: true,
      meta,
      signal,
      onNotification: hear,
      onProgress:
        hear && ctx.meta[MetaKey.progressToken] !== undefined && descriptor.acceptsInput
          ? (progress: ProgressNotificationParams) => hear(new ProgressNotification(progress))
          : undefined,
    };
    const result = this.#client.request(
      descriptor as never,
      rest as never,
      options as never,
    ) as Promise<Result>;
    return finish ? result.then(finish) : result;
  }

  /** Leaves out each extension that nobody here knows, since the server might answer in a way that cannot be passed on. */
  #capabilitiesOf({ clientCapabilities }: Context): ClientCapabilities {
    const { extensions } = clientCapabilities;
    if (!extensions) return clientCapabilities;
    const known = Object.entries(extensions).filter(
      ([id]) => passesThrough(id) || this.#frontHas(id) || this.#client.hasExtension(id),
    );
    return { ...clientCapabilities, extensions: Object.fromEntries(known) };
  }
}

/** Whether an extension needs nothing of a front but that its declarations are passed on. */
export function passesThrough(id: string): boolean {
  return (MOUNTED_EXTENSIONS as readonly string[]).includes(id);
}
