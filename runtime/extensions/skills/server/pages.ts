import { InvalidParamsError } from '../../../index.js';
import type { Server } from '../../../server/index.js';

const MARK = 'from:';

/**
 * Returns one page of the items that `itemOf` finds for sorted keys. A `Catalog` would not do, since a folder changes
 * by itself. This cursor names a key, so it means the same after any change, and on every replica.
 */
export function pageOf<Item>(
  keys: readonly string[],
  cursor: string | undefined,
  { limits }: Pick<Server, 'limits'>,
  itemOf: (key: string) => Item | undefined,
): { page: Item[]; nextCursor?: string } {
  if (cursor !== undefined && !cursor.startsWith(MARK))
    throw new InvalidParamsError('The cursor is not one that this list gave out.');
  const first = cursor?.slice(MARK.length) ?? '';
  const page: Item[] = [];
  for (const key of keys) {
    const item = key < first ? undefined : itemOf(key);
    if (item === undefined) continue;
    if (page.length >= limits.pageSize) return { page, nextCursor: MARK + key };
    page.push(item);
  }
  return { page };
}
