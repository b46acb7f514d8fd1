import {
  ListPromptsRequest,
  ListResourcesRequest,
  ListResourceTemplatesRequest,
  ListToolsRequest,
  MethodNotFoundError,
  type Result,
} from '../../../generated/index.js';
import { plainSpelling } from '../../protocol/uri-template/match.js';
import { BoundedMap } from '../../util/bounded-map.js';
import type { MaybePromise } from '../../util/promises.js';
import type { Context } from '../context.js';
import type { ListDescriptor } from '../features/provider.js';
import type { MountedFeature } from './options.js';

export type Kind = MountedFeature['kind'];
export type Item = Record<string, unknown>;

/** For each kind of feature: its list, and the member that tells one from another. */
export const LISTS: Readonly<Record<Kind, { descriptor: ListDescriptor; key: string }>> = {
  tool: { descriptor: ListToolsRequest, key: 'name' },
  prompt: { descriptor: ListPromptsRequest, key: 'name' },
  resource: { descriptor: ListResourcesRequest, key: 'uri' },
  template: { descriptor: ListResourceTemplatesRequest, key: 'uriTemplate' },
};

export const KINDS = Object.keys(LISTS) as Kind[];

/** Whether features of the kind go by a name, which takes a mount's prefix, and not by a URI. */
export function isNamed(kind: Kind): boolean {
  return kind === 'tool' || kind === 'prompt';
}

export function itemsOf(kind: Kind, page: Result): Item[] {
  return page[LISTS[kind].descriptor.items as string] as Item[];
}

export function keyOf(kind: Kind, item: Item): string {
  const key = item[LISTS[kind].key] as string;
  return kind === 'resource' ? plainSpelling(key) : key;
}

/** How many pages of one source's list are read. It ends a list that has no end. */
export const MAX_PAGES = 1000;
const MAX_LIST_CHARACTERS = 16 * 1024 * 1024;
const MAX_AGE_MS = 60_000;
/** No list is read more often than this unless it has changed, whatever callers look for. */
const MIN_AGE_MS = 1000;

/** One whole list, by key. Of anything but a tool, only the key is kept. */
export type Listing = ReadonlyMap<string, Item>;

interface Kept {
  readonly listing: Listing | undefined;
  /** Why the last attempt to read the list again has failed. */
  readonly failure?: unknown;
  readonly changes: number;
  readonly readAt: number;
  readonly weight: number;
}

/** What tells whether a list that was read still holds, and for whom. */
export interface Viewpoint {
  /** Counts the changes to the source's lists, where they can be known. */
  changes(): number;
  /** Returns what the source's answers may depend on, of this caller. */
  viewOf(ctx: Context): string;
}

/** These differ from one request to the next, and say nothing of who is asking. */
const PER_REQUEST = /^(mcp-|content-length$|traceparent$|tracestate$|baggage$|progressToken$)/;

/** The view of a source in this process, whose middleware may go by anything in the request. */
export function callerView({ auth, headers, meta }: Context): string {
  const lasting = Object.entries({ ...meta, ...headers }).filter(([name]) => !PER_REQUEST.test(name));
  return JSON.stringify([auth?.id, auth?.scopes, lasting]);
}

type ReadPage = (
  descriptor: ListDescriptor,
  cursor: string | undefined,
  ctx: Context,
) => MaybePromise<Result>;

/**
 * Remembers what a source has listed, so that a request finds its source without a list of its own. Nothing of it is
 * ever sent to a caller, and the source still decides what each caller may use.
 */
export class Listings {
  readonly #viewpoint: Viewpoint;
  readonly #readPage: ReadPage;
  readonly #kept = new BoundedMap<Kept>(1000, 2 * MAX_LIST_CHARACTERS);
  readonly #loading = new Map<string, Promise<Listing>>();
  readonly #forgotten = { tool: 0, prompt: 0, resource: 0, template: 0 };

  constructor(viewpoint: Viewpoint, readPage: ReadPage) {
    this.#viewpoint = viewpoint;
    this.#readPage = readPage;
  }

  /** Makes the next look-up read these lists again. */
  forget(methods: readonly string[]): void {
    for (const kind of KINDS) if (methods.includes(LISTS[kind].descriptor.method)) this.#forgotten[kind]++;
  }

  /** Returns the list if it is at hand, and still holds. */
  known(kind: Kind, ctx: Context): Listing | undefined {
    const kept = this.#kept.get(kind + this.#viewpoint.viewOf(ctx));
    return kept && !kept.failure && this.#holds(kind, kept, MAX_AGE_MS) ? kept.listing : undefined;
  }

  /** @param fresh Reads it again, unless that has only just been done. */
  async read(kind: Kind, ctx: Context, fresh = false): Promise<Listing> {
    const key = kind + this.#viewpoint.viewOf(ctx);
    const kept = this.#kept.get(key);
    if (kept && this.#holds(kind, kept, fresh || kept.failure ? MIN_AGE_MS : MAX_AGE_MS))
      return kept.failure ? Promise.reject(kept.failure) : (kept.listing as Listing);
    const changes = this.#changesTo(kind);
    const keep = (listing: Listing | undefined, weight: number, failure?: unknown): void =>
      this.#kept.set(
        key,
        { listing, failure, changes, weight, readAt: performance.now() },
        weight + key.length,
      );
    const loading =
      this.#loading.get(changes + key) ??
      this.#load(kind, ctx)
        .then(
          ([listing, weight]) => {
            keep(listing, weight);
            return listing;
          },
          (error: unknown) => {
            keep(kept?.listing, kept?.weight ?? 0, error);
            throw error;
          },
        )
        .finally(() => this.#loading.delete(changes + key));
    this.#loading.set(changes + key, loading);
    return loading;
  }

  /** Returns what was last read, so that a source keeps its names while it is down. */
  lastRead(kind: Kind, ctx: Context): Listing {
    return this.#kept.get(kind + this.#viewpoint.viewOf(ctx))?.listing ?? new Map();
  }

  #changesTo(kind: Kind): number {
    return this.#forgotten[kind] + this.#viewpoint.changes();
  }

  #holds(kind: Kind, { changes, readAt }: Kept, ageMs: number): boolean {
    return changes === this.#changesTo(kind) && performance.now() < readAt + ageMs;
  }

  async #load(kind: Kind, ctx: Context): Promise<[Listing, number]> {
    const { descriptor, key } = LISTS[kind];
    const listing = new Map<string, Item>();
    let weight = 0;
    let cursor: string | undefined;
    try {
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const page = await this.#readPage(descriptor, cursor, ctx);
        for (const item of itemsOf(kind, page)) {
          const kept = kind === 'tool' ? item : { [key]: item[key] };
          if ((weight += JSON.stringify(kept).length) > MAX_LIST_CHARACTERS)
            return [listing, MAX_LIST_CHARACTERS];
          listing.set(keyOf(kind, item), kept);
        }
        if (page.nextCursor === undefined || page.nextCursor === cursor) break;
        cursor = page.nextCursor as string;
      }
    } catch (error) {
      if (!isUnsupported(error)) throw error;
    }
    return [listing, weight];
  }
}

/** Whether a source has failed only because it has nothing of the kind. */
export function isUnsupported(error: unknown): boolean {
  return (error as { code?: unknown } | undefined)?.code === MethodNotFoundError.code;
}
