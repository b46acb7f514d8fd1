// A schema library gathers every issue of a value, at some 700 bytes each, and Standard Schema has no way to stop it.
// So a large value is first tried in small pieces, and reaches the library whole only if those show few faults.
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isTree } from '../util/json.js';
import type { MaybePromise } from '../util/promises.js';

type Issues = readonly StandardSchemaV1.Issue[];
type Tree = Record<string, unknown>;
type Step = string | number;
type FindIssues = (value: unknown) => MaybePromise<Issues>;

/** These count JSON values. */
export const MAX_UNSCREENED = 5000;
const MAX_BATCH = 1000;
const MAX_SURROUNDINGS = 500;

/** Each piece keeps the first members of what it cuts, for a tuple's positions and a union's discriminator. */
const HEAD = 16;
const MAX_DEPTH = 16;
/** Up to this many issues are cheap, and are left for the library to report from the whole value. */
const FEW_ISSUES = 100;
/** No schema for JSON takes this. A library that meets a wrong type skips the refinements of all that holds it. */
const SPOILER = Symbol('spoiler');

/** A copy of a value that is cut down to one batch of the members of one array or object. */
interface Piece {
  /** Builds the copy. If it is `spoiled`, the batch is followed by `SPOILER`. */
  build(spoiled: boolean): unknown;
  /** The steps to that array or object, in the copy and in the value. */
  readonly path: readonly Step[];
  readonly realPath: readonly Step[];
  /** Each key of the batch in the copy, and its key in the value. */
  readonly keys: ReadonlyMap<string, Step>;
  readonly spoilerKey: string;
}

function isPlain(value: unknown): value is Tree {
  return isTree(value) && Object.getPrototypeOf(value) === Object.prototype;
}

/** Counts the values in a tree, and notes the parts that are too large for a batch. An instance counts as one. */
function weigh(value: unknown, large?: Set<unknown>): number {
  if (!isTree(value)) return 1;
  let weight = 1;
  if (Array.isArray(value)) for (const item of value) weight += weigh(item, large);
  else if (isPlain(value)) for (const key in value) weight += weigh(value[key], large);
  if (weight > MAX_BATCH) large?.add(value);
  return weight;
}

/** A schema may change what it is given, and the whole value is still to be parsed. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isPlain(value)) return value;
  const copy = { ...value };
  for (const key in copy) if (isTree(copy[key])) copy[key] = copyOf(copy[key]);
  return copy;
}

export function isLarge(value: unknown): boolean {
  try {
    return weigh(value) > MAX_UNSCREENED;
  } catch {
    // A handler's output may hold a cycle, in a member that its schema drops.
    return false;
  }
}

function* piecesOf(
  tree: Tree,
  large: Set<unknown>,
  outer: Pick<Piece, 'path' | 'realPath'> & { wrap(part: unknown): unknown; room: number },
): Generator<Piece> {
  const names = Array.isArray(tree) ? undefined : Object.keys(tree);
  const count = names?.length ?? (tree.length as number);
  const keyAt = (index: number): Step => names?.[index] ?? index;
  let { room } = outer;
  const head = Array.from({ length: Math.min(count, HEAD) }, (_, index): [Step, unknown] => {
    const member = tree[keyAt(index)];
    const weight = large.has(member) ? Infinity : weigh(member) - 1;
    if (weight > room) return [keyAt(index), Array.isArray(member) ? [] : {}];
    room -= weight;
    return [keyAt(index), member];
  });
  const copyWith = (members: [Step, unknown][]): unknown => {
    if (names) return outer.wrap(Object.fromEntries([...head, ...members]));
    const items: unknown[] = [];
    for (const [index, item] of [...head, ...members]) items[index as number] = item;
    return outer.wrap(items);
  };

  for (let start = 0, end = 0; start < count; start = end) {
    const placeOf = (index: number): Step => names?.[index] ?? index - Math.max(0, start - HEAD);
    const first = tree[keyAt(start)];
    if (large.has(first)) {
      const place = placeOf(end++);
      const [path, realPath] = [outer.path.concat(place), outer.realPath.concat(keyAt(start))];
      const wrap = (part: unknown): unknown => copyWith([[place, part]]);
      if (path.length <= MAX_DEPTH) yield* piecesOf(first as Tree, large, { path, realPath, wrap, room });
      continue;
    }
    const batch: [Step, unknown][] = [];
    const keys = new Map<string, Step>();
    for (let weight = 0; end < count && weight < MAX_BATCH && !large.has(tree[keyAt(end)]); end++) {
      weight += weigh(tree[keyAt(end)]);
      batch.push([placeOf(end), tree[keyAt(end)]]);
      keys.set(String(placeOf(end)), keyAt(end));
    }
    const spoilerKey = names ? 'spoiler' : Math.max(head.length, placeOf(end) as number);
    const build = (spoiled: boolean): unknown =>
      copyWith(spoiled ? [...batch, [spoilerKey, SPOILER]] : batch);
    yield { ...outer, build, keys, spoilerKey: String(spoilerKey) };
  }
}

/** Returns the steps of an issue's path below the array or object that the piece cuts. */
function stepsBelow({ path = [] }: StandardSchemaV1.Issue, piece: Piece): string[] {
  const steps = Array.from(path, (step) => String(typeof step === 'object' ? step.key : step));
  return piece.path.every((step, at) => String(step) === steps[at]) ? steps.slice(piece.path.length) : [];
}

/** Returns the issues inside the batch, with their paths in the whole value. The cutting may have caused any other. */
function inBatch(issues: Issues, piece: Piece): Issues {
  return Array.from(issues).flatMap((issue) => {
    const [key, ...rest] = stepsBelow(issue, piece);
    const real = key === undefined ? key : piece.keys.get(key);
    return real === undefined ? [] : [{ message: issue.message, path: [...piece.realPath, real, ...rest] }];
  });
}

/**
 * Returns some issues of a large value that has many, or `undefined` if the library can be given all of it.
 * @param byLibrary Finds issues with the schema itself.
 * @param byPublished Finds them with its JSON Schema, at a bounded cost.
 */
export async function screen(
  value: unknown,
  byLibrary: FindIssues,
  byPublished: FindIssues,
): Promise<Issues | undefined> {
  // A schema's own code may throw on a piece, and the JSON Schema may not compile. Neither says anything of the value.
  const attempt = (find: FindIssues, part: unknown): Promise<Issues> =>
    (async () => find(part))().catch(() => []);
  const large = new Set<unknown>();
  weigh(value, large);
  const top = { path: [], realPath: [], wrap: (part: unknown) => part, room: MAX_SURROUNDINGS };
  let suspected = 0;
  let breaksPublished: boolean | undefined;

  for (const piece of piecesOf(value as Tree, large, top)) {
    const issues = await attempt(byLibrary, copyOf(piece.build(false)));
    if (issues.length === 0) continue;
    const inside = inBatch(issues, piece).length;
    suspected += inside;
    if (inside > 0 && suspected <= FEW_ISSUES) continue;
    // A rule across members, such as that each edge names a node, fails on a piece of a valid value. The spoiler
    // turns those rules off, so what remains is the fault of each member by itself.
    const spoiled = await attempt(byLibrary, copyOf(piece.build(true)));
    let faults: Issues = [];
    if (spoiled.some((issue) => stepsBelow(issue, piece)[0] === piece.spoilerKey))
      faults = inBatch(spoiled, piece);
    // A union reports one issue for all that is inside it, so there the JSON Schema has to say where the fault is.
    else if ((breaksPublished ??= (await attempt(byPublished, value)).length > 0))
      faults = inBatch(await attempt(byPublished, piece.build(false)), piece);
    if (faults.length > 0) return [{ message: 'has too many faults to list. These are some.' }, ...faults];
  }
  return undefined;
}
