import { InvalidParamsError, type Result } from '../../../generated/index.js';
import type { ExtensionIdentity, FollowUps } from '../../protocol/extension.js';
import { linkOf, type Context } from '../context.js';
import type { Route } from '../dispatcher.js';
import { isVisible, requireScopes } from '../features/access.js';
import type { StateSealer } from '../input/state-sealer.js';
import type { Round } from '../round.js';
import type { Mount } from './mount.js';
import type { Upstream } from './upstream.js';

export type Relayed = ExtensionIdentity & { readonly id: string; readonly followUps: FollowUps };

/** What passing on follow-ups needs of the front. */
export interface FollowUpFront {
  readonly mounts: readonly Mount[];
  addRoute(route: Route<Record<string, unknown>>): void;
  advertise(extension: Relayed): void;
}

/** Where a handle leads. */
export interface Followed {
  readonly mount: Mount;
  readonly upstream: Upstream;
  /** The id that the source gave. */
  readonly id: string;
}

/** A handle is a mount's id, this, and the source's id. The front's own ids have none. */
const SEPARATOR = '/';

/** Only the outermost server need have `stateKeys`. */
function sealerOf(ctx: Context): StateSealer {
  let round = linkOf<Round>(ctx);
  while (round.inherited) round = round.inherited.outer;
  return round.config.sealer;
}

/** Behind a client, every caller is the same. So the id is sealed, and works only for the caller who got it. */
function bindingOf({ link, owner }: Upstream, { auth }: Context): string | undefined {
  return auth && !link.knowsCaller ? JSON.stringify(['handle', owner.id, auth.id]) : undefined;
}

/**
 * Passes on results that stand for work which goes on, such as tasks, and the requests that follow them up. The caller
 * gets a handle that names the mount, so the front keeps nothing, and any replica can serve it.
 */
export class FollowUpRelay {
  /** The extensions whose follow-ups the front passes on. */
  readonly extensions: Relayed[] = [];
  readonly #front: FollowUpFront;

  constructor(front: FollowUpFront) {
    this.#front = front;
  }

  /** Takes on those of the extensions that have follow-ups. */
  adopt(extensions: readonly ExtensionIdentity[]): void {
    for (const extension of extensions) {
      const { id, followUps } = extension;
      if (!id || !followUps || this.extensions.some((known) => known.id === id)) continue;
      this.extensions.push(extension as Relayed);
      this.#front.advertise(extension as Relayed);
      const { key, requests } = followUps;
      const notFound = (): never => {
        throw new InvalidParamsError(followUps.notFound);
      };
      for (const descriptor of requests) {
        this.#front.addRoute({
          descriptor: descriptor as Route<Record<string, unknown>>['descriptor'],
          isExtension: true,
          takes: (params) => String(params[key]).includes(SEPARATOR),
          handle: async (params, ctx) => {
            ctx.requireCapabilities({ extensions: { [id]: {} } });
            const followed = (await this.follow(String(params[key]), ctx)) ?? notFound();
            const result = await followed.upstream.forward(
              descriptor,
              { ...params, [key]: followed.id },
              ctx,
              notFound,
            );
            return key in result ? { ...result, [key]: params[key] } : result;
          },
        });
      }
    }
  }

  ownerOf(resultType: unknown): Relayed | undefined {
    return this.extensions.find(({ followUps }) => followUps.resultType === resultType);
  }

  /** Returns the result with a handle in place of the source's id. */
  async passOn(result: Result, upstream: Upstream, ctx: Context): Promise<Result> {
    this.adopt(upstream.link.extensions);
    const key = this.ownerOf(result.resultType)?.followUps.key;
    if (key === undefined) return result;
    const id = String(result[key]);
    const binding = bindingOf(upstream, ctx);
    const given = binding ? await sealerOf(ctx).seal({ id }, binding) : id;
    return { ...result, [key]: upstream.owner.id + SEPARATOR + given };
  }

  /** Returns nothing for another caller's handle, just as for one that was never given out. */
  async follow(handle: string, ctx: Context): Promise<Followed | undefined> {
    const mount = this.#front.mounts.find(({ id }) => handle.startsWith(id + SEPARATOR));
    const upstream = mount && isVisible(mount, ctx) && (await mount.upstreamFor(ctx));
    if (!mount || !upstream) return undefined;
    let id: string | undefined = handle.slice(mount.id.length + SEPARATOR.length);
    const binding = bindingOf(upstream, ctx);
    // The source says how long its work is kept, so a handle does not expire.
    if (binding)
      id = (
        await sealerOf(ctx)
          .open<{ id: string }>(id, binding, Infinity)
          .catch(() => undefined)
      )?.id;
    if (id === undefined) return undefined;
    requireScopes(ctx, mount.scopes);
    return { mount, upstream, id };
  }
}
