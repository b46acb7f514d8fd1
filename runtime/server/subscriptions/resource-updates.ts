import {
  MissingRequiredClientCapabilityError,
  ReadResourceRequest,
  ResourceUpdatedNotification,
  type ProtocolError,
} from '../../../generated/index.js';
import { RefusalCode } from '../../protocol/errors.js';
import { isComplete } from '../../protocol/messages.js';
import { coalesce } from '../../util/promises.js';
import { linkOf, type Context } from '../context.js';
import type { Dispatcher } from '../dispatcher.js';
import { accessOfAll, isVisible, mayUse, requireScopes } from '../features/access.js';
import { findFirst, type Providers } from '../features/provider.js';
import type { RequestState } from '../request.js';
import type { ListenGrant } from './hub.js';

export function resourceTopic(uri: string): string {
  return `${ResourceUpdatedNotification.method} ${uri}`;
}

/** How many of one listen's resources are tried at once when it opens. */
const READS_AT_ONCE = 16;

/**
 * What a read shows of a listener's access. A handler that `asks` for input has not yet decided, and one that was too
 * slow or `unavailable` could not. A URI that is `unserved` has no handler, so nothing hides it.
 */
type Verdict = 'readable' | 'denied' | 'asks' | 'unavailable' | 'unserved';

/**
 * One listener's interest in one resource. Only the resource's handler knows who may read it, so it is read as that
 * listener at the start and at each update. They hear of an update if they can read it now, or could before, as when
 * it has been deleted.
 */
class Watch {
  readonly #read: () => Promise<Verdict>;
  /** What the last read that could tell has shown. */
  #couldRead: boolean | undefined;

  constructor(read: () => Promise<Verdict>) {
    this.#read = read;
  }

  async check(): Promise<Verdict> {
    const verdict = await this.#read();
    if (verdict !== 'unavailable' && verdict !== 'unserved') this.#couldRead = verdict === 'readable';
    return verdict;
  }

  /** Resolves to `undefined` if it cannot tell. Updates that arrive during a read share the next one. */
  readonly mayHear = coalesce(async (): Promise<boolean | undefined> => {
    const couldRead = this.#couldRead;
    const verdict = await this.check();
    if (couldRead || verdict === 'readable') return true;
    return verdict === 'unavailable' ? undefined : verdict === 'unserved' && couldRead === undefined;
  });
}

/** Returns the function that grants a listener the updates of those resources that they may read. */
export function resourceUpdates(
  providers: Providers,
  dispatcher: Dispatcher,
): (uris: string[], ctx: Context) => Promise<ListenGrant> {
  async function read(uri: string, ctx: Context): Promise<Verdict> {
    if (ctx.signal.aborted) return 'denied';
    if (!(await findFirst(providers, 'resource', uri, ctx))) return 'unserved';
    try {
      const result = await dispatcher.tryAs(linkOf<RequestState>(ctx), ReadResourceRequest, { uri });
      return isComplete(result) ? 'readable' : 'asks';
    } catch (error) {
      const { code } = Object(error) as Partial<ProtocolError>;
      if (code === RefusalCode.Unavailable || code === RefusalCode.RateLimited) return 'unavailable';
      return code === MissingRequiredClientCapabilityError.code ? 'asks' : 'denied';
    }
  }

  return async (uris, ctx) => {
    const found = await Promise.all(uris.map(async (uri) => findFirst(providers, 'resource', uri, ctx)));
    // Missing scopes refuse the whole listen, so that the client can ask its user for them.
    requireScopes(
      ctx,
      accessOfAll(found.flatMap((entry) => (entry && isVisible(entry, ctx) ? entry : []))).scopes,
    );

    const watches = new Map(uris.map((uri) => [uri, new Watch(() => read(uri, ctx))]));
    const unread = watches.entries();
    const readOn = async (): Promise<void> => {
      // Nobody can be asked at an update, so the acknowledgement says that such a resource will not be heard of.
      for (const [uri, watch] of unread) if ((await watch.check()) === 'asks') watches.delete(uri);
    };
    await Promise.all(Array.from({ length: READS_AT_ONCE }, readOn));

    const accepted = [...watches.keys()];
    return {
      accepted: { resourceSubscriptions: accepted },
      topics: accepted.map(resourceTopic),
      async mayHear({ params }) {
        const uri = String(params?.uri);
        // The resource may have been registered since, or hidden. That is no deletion, so nothing is heard of it.
        const entry = await findFirst(providers, 'resource', uri, ctx);
        const mayHear = (!entry || mayUse(entry, ctx)) && (await watches.get(uri)?.mayHear());
        // The client reopens a stream that ends, and knows then that it may have missed something.
        if (mayHear === undefined) linkOf<RequestState>(ctx).stop('graceful');
        return mayHear ?? false;
      },
    };
  };
}
