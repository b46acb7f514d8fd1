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
/** How long a source that failed is not asked again, unless nobody else has what is looked for. */
const FAILURE_AGE_MS = 5000;

/** One whole list, by key. Of anything but a tool, only the key is kept. */
export type Listing = ReadonlyMap<string, Item>;

interface Kept {
  readonly listing: Listing;
  readonly version: string;
  readonly staleAt: number;
  readonly weight: number;
}

interface Lister {
  readonly version?: number;
  viewOf(ctx: Context): string;
  page(descriptor: ListDescriptor, cursor: string | undefined, ctx: Context): MaybePromise<Result>;
}

/**
 * Remembers what a source has listed, so that a request finds its source without a list of its own. Nothing of it is
 * ever sent to a caller, and the source still decides what each caller may use.
 */
export class Listings {
  readonly #lister: Lister;
  readonly #kept = new BoundedMap<Kept>(1000, 2 * MAX_LIST_CHARACTERS);
  readonly #loading = new Map<string, Promise<Listing>>();
  #forgotten = 0;

  constructor(lister: Lister) {
    this.#lister = lister;
  }

  /** Makes the next look-up read the list again. */
  forget(): void {
    this.#forgotten++;
  }

  read(kind: Kind, ctx: Context, fresh = false): MaybePromise<Listing> {
    const key = kind + this.#lister.viewOf(ctx);
    const version = `${this.#forgotten} ${this.#lister.version}`;
    const kept = this.#kept.get(key);
    if (!fresh && kept?.version === version && performance.now() < kept.staleAt) return kept.listing;
    const keep = (listing: Listing, weight: number, ageMs: number): Listing => {
      this.#kept.set(key, { listing, version, weight, staleAt: performance.now() + ageMs }, weight);
      return listing;
    };
    const loading =
      this.#loading.get(version + key) ??
      this.#load(kind, ctx)
        .then(
          ([listing, weight]) => keep(listing, weight + key.length, MAX_AGE_MS),
          (error: unknown) => {
            keep(kept?.listing ?? new Map(), kept?.weight ?? key.length, FAILURE_AGE_MS);
            throw error;
          },
        )
        .finally(() => this.#loading.delete(version + key));
    this.#loading.set(version + key, loading);
    return loading;
  }

  /** Returns what was last read, so that a source keeps its names while it is down. */
  lastRead(kind: Kind, ctx: Context): Listing | undefined {
    return this.#kept.get(kind + this.#lister.viewOf(ctx))?.listing;
  }

  async #load(kind: Kind, ctx: Context): Promise<[Listing, number]> {
    const { descriptor, key } = LISTS[kind];
    const listing = new Map<string, Item>();
    let weight = 0;
    let cursor: string | undefined;
    try {
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const page = await this.#lister.page(descriptor, cursor, ctx);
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
