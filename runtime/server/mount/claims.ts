// Which mounted server a name or a URI belongs to, by what each has listed.
import { plainSpelling, uriMatcher, type UriMatcher } from '../../protocol/uri-template/match.js';
import {
  decodeLeniently,
  foldedMatcher,
  foldUri,
  spellingsOf,
} from '../../protocol/uri-template/spellings.js';
import { isNamed, type Item, type Kind, type Listing } from './listings.js';

/** A feature as a request names it. A completion names a template or a resource by the same member. */
export interface Target {
  readonly kind: Kind;
  readonly name: string;
}

/** A source lists the target, or a template for it; its mount's filter hides it; or the source does not list it. */
export type Claim = Item | 'hidden' | 'unlisted';

type Shows = ((kind: Kind, name: string) => boolean) | undefined;

const matchers = new WeakMap<Item, { match: UriMatcher; covers: (folded: string) => boolean } | undefined>();

/** A template that we cannot read matches nothing. Its URIs are then found as unlisted ones are. */
function matchersOf(item: Item): ReturnType<typeof matchers.get> {
  if (!matchers.has(item)) {
    const template = item.uriTemplate as string;
    try {
      // Whether a path is safe is for the source to say.
      matchers.set(item, {
        match: uriMatcher(template, { allowUnsafePaths: true }),
        covers: foldedMatcher(template),
      });
    } catch {
      matchers.set(item, undefined);
    }
  }
  return matchers.get(item);
}

const foldedListings = new WeakMap<Listing, Map<string, string[]>>();

/** Returns the listed URIs by their folded spelling. */
function foldedOf(resources: Listing): Map<string, string[]> {
  let folded = foldedListings.get(resources);
  if (folded) return folded;
  foldedListings.set(resources, (folded = new Map()));
  for (const { uri } of resources.values()) {
    const key = foldUri(uri as string);
    if (!folded.get(key)?.push(uri as string)) folded.set(key, [uri as string]);
  }
  return folded;
}

/** Whether a filter hides a URI that is not listed: as it is written or resolved, or as a spelling of what it hides. */
function isHidden(uri: string, resources: Listing, templates: Listing, shows: NonNullable<Shows>): boolean {
  const spellings = spellingsOf(uri);
  const resolved = decodeLeniently(URL.canParse(uri) ? new URL(uri).href : uri);
  const alike = spellings.flatMap((folded) => foldedOf(resources).get(folded) ?? []);
  return (
    [uri, resolved, ...alike].some((each) => !shows('resource', each)) ||
    [...templates].some(
      ([name, item]) => !shows('template', name) && spellings.some((each) => matchersOf(item)?.covers(each)),
    )
  );
}

/** Returns the lists that tell whether a source has the target. */
export function listsFor({ kind }: Target): Kind[] {
  return isNamed(kind) ? [kind] : ['resource', 'template'];
}

/** @param listings The lists that `listsFor` names, in its order. */
export function claimOf({ kind, name }: Target, listings: readonly Listing[], shows: Shows): Claim {
  const [first, templates] = listings as [Listing, Listing | undefined];
  const verdict = (as: Kind, key: string, item: Item | undefined): Claim =>
    shows?.(as, key) === false ? 'hidden' : (item ?? 'unlisted');
  if (!templates) return verdict(kind, name, first.get(name));
  if (kind === 'template' && templates.has(name)) return verdict(kind, name, templates.get(name));
  const listed = first.get(plainSpelling(name));
  if (listed) return verdict('resource', listed.uri as string, listed);
  if (shows && isHidden(name, first, templates, shows)) return 'hidden';
  for (const [template, item] of kind === 'resource' ? templates : [])
    if (matchersOf(item)?.match(name)) return verdict('template', template, item);
  return verdict(kind, name, undefined);
}
