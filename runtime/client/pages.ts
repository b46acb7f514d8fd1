import type { Result } from '../../generated/index.js';
import { LocalError } from '../protocol/errors.js';
import { BoundedMap } from '../util/bounded-map.js';

/** A cursor may be as long as a message. `maxPages` catches a loop through more characters than this. */
const MAX_CURSOR_CHARACTERS_KEPT = 4 * 1024 * 1024;

/**
 * Yields the items of a list, and reads each page when it is needed. It throws if the list would never end.
 *
 * @param readPage Returns the page at a cursor, or the first page.
 * @param items The member of a page that holds its items.
 */
export async function* walkPages(
  readPage: (cursor: string | undefined) => Promise<unknown>,
  items: string,
  maxPages: number,
): AsyncGenerator<unknown, void, undefined> {
  const seen = new BoundedMap<true>(maxPages, MAX_CURSOR_CHARACTERS_KEPT);
  let cursor: string | undefined;
  for (let pages = 1; ; pages++) {
    const page = (await readPage(cursor)) as Result;
    cursor = page.nextCursor as string | undefined;
    if (cursor !== undefined) {
      if (seen.get(cursor))
        throw new LocalError(
          'invalid-response',
          'The server gave the same cursor twice, so its list has no end.',
        );
      if (pages >= maxPages)
        throw new LocalError('limit', `The list has more than ${maxPages} pages (maxPages).`);
      seen.set(cursor, true, cursor.length);
    }
    yield* (page[items] ?? []) as unknown[];
    if (cursor === undefined) return;
  }
}
