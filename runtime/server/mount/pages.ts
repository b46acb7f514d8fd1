// A page of the mounted servers' part of a list holds the next page of each. They are read together, so a slow one
// costs its time only once, and a host that reads only the first page still sees something of every server.
import { InvalidParamsError, type PaginatedRequestParams, type Result } from '../../../generated/index.js';
import { exceedsBytes } from '../../util/bytes.js';
import { isObject } from '../../util/json.js';
import type { Context } from '../context.js';
import { isVisible, mayUse } from '../features/access.js';
import { unknownCursor } from '../features/catalog.js';
import type { ServerConfig } from '../options.js';
import type { Target } from './claims.js';
import { isUnsupported, itemsOf, keyOf, LISTS, MAX_PAGES, type Item, type Kind } from './listings.js';
import type { Mount } from './mount.js';
import { clashOf, THE_FRONT } from './router.js';
import { logFailure } from './upstream.js';

/** What a list needs of the front. */
export interface ListFront extends Pick<ServerConfig, 'cache' | 'limits' | 'report'> {
  readonly mounts: readonly Mount[];
  /** Tells listeners that the list of this method has changed. */
  listChanged(method: string): void;
  /** Whether the front has a feature of this name itself. */
  isOwn(target: Target, ctx: Context): Promise<boolean>;
}

/** How many pages have gone out, and the cursor of each mount that has more. */
type Position = [pages: number, cursors: Record<string, string>];

function readCursor(cursor: string): Position {
  try {
    const [pages, cursors] = JSON.parse(cursor) as Position;
    if (pages > 0 && isObject(cursors) && Object.values(cursors).every((each) => typeof each === 'string'))
      return [pages, cursors];
  } catch {
    // Whatever is wrong with it, the caller is told the same.
  }
  throw unknownCursor();
}

/** Returns the items under their names at the front. A name that two offer is left out, and the clash is logged. */
async function withoutClashes(
  kind: Kind,
  offers: [Mount, Item][],
  front: ListFront,
  ctx: Context,
): Promise<Item[]> {
  const byName = new Map<string, { item: Item; owners: Set<{ label: string }> }>();
  for (const [mount, given] of offers) {
    const item = mount.renamed(kind, given);
    const name = keyOf(kind, item);
    byName.set(name, { item, owners: (byName.get(name)?.owners ?? new Set()).add(mount) });
  }
  const items: Item[] = [];
  for (const [name, { item, owners }] of byName) {
    if (await front.isOwn({ kind, name }, ctx)) owners.add(THE_FRONT);
    if (owners.size > 1) front.report(clashOf({ kind, name }, [...owners]));
    else items.push(item);
  }
  return items;
}

export async function mountedPage(
  kind: Kind,
  { cursor, _meta }: PaginatedRequestParams,
  front: ListFront,
  ctx: Context,
): Promise<Result> {
  const { descriptor, key } = LISTS[kind];
  const [pages, given] = cursor === undefined ? [0] : readCursor(cursor);
  const cursors = given && new Map(Object.entries(given));
  // The list of resources is the source's data, where the other lists only describe it.
  const isShown = kind === 'resource' ? mayUse : isVisible;
  const mounts = front.mounts.filter((mount) => (cursors?.has(mount.id) ?? true) && isShown(mount, ctx));
  const readPage = async (mount: Mount): Promise<Result | undefined> => {
    const upstream = await mount.upstreamInTime(ctx);
    if (!upstream) return undefined;
    // The caller is about to learn of any change, and its calls must find what it has seen.
    if (!upstream.link.knowsCaller) upstream.listings.forget([descriptor.method]);
    const read = (): Promise<Result> =>
      upstream.read(descriptor, { _meta, cursor: cursors?.get(mount.id) }, ctx);
    const page = await upstream.inTime(descriptor.method, ctx, read, () =>
      front.listChanged(descriptor.method),
    );
    // The pages go out together, so one that took all the room would cost every source its part.
    if (exceedsBytes(JSON.stringify(page), front.limits.maxMessageBytes / (mounts.length + 1)))
      throw new Error('A page of its list is larger than its share of maxMessageBytes.');
    return page;
  };
  const read = mounts.map((mount) =>
    readPage(mount).catch((error: unknown) => {
      if (cursors && error instanceof InvalidParamsError) throw unknownCursor();
      return isUnsupported(error) ? { [descriptor.items as string]: [] } : logFailure(mount, error, ctx);
    }),
  );

  const offers: [Mount, Item][] = [];
  const next = new Map<string, unknown>();
  let { ttlMs } = front.cache;
  for (const [at, page] of (await Promise.all(read)).entries()) {
    const mount = mounts[at] as Mount;
    ttlMs = Math.min(ttlMs ?? 0, page ? Number(page.ttlMs ?? Infinity) : 0);
    if (!page) continue;
    for (const item of itemsOf(kind, page))
      if (mount.shows(kind, item[key] as string)) offers.push([mount, item]);
    if (page.nextCursor === undefined) continue;
    if (page.nextCursor !== cursors?.get(mount.id) && pages + 1 < MAX_PAGES)
      next.set(mount.id, page.nextCursor);
    else logFailure(mount, `Its list repeats a cursor, or has more than ${MAX_PAGES} pages.`, ctx);
  }
  return {
    [descriptor.items as string]: await withoutClashes(kind, offers, front, ctx),
    nextCursor: next.size > 0 ? JSON.stringify([pages + 1, Object.fromEntries(next)]) : undefined,
    ttlMs,
  };
}
