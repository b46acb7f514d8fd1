import { canonicalJson, isObject, isTree } from '../util/json.js';
import { findNonFinite, LOST_ADVICE } from '../util/numbers.js';
import type { MaybePromise } from '../util/promises.js';
import { MAX_UNSCREENED } from './pieces.js';
import type { Check, Checked, JsonSchema } from './schema.js';
import { Shape } from './shape.js';

type Path = (string | number)[];

/** A key that the schema does not know, in the object at `path`, and the absent key that it resembles. */
interface NearMiss {
  readonly path: Path;
  readonly key: string;
  readonly likely: string;
}

/** Shorter words are one letter away from too many others, as `date` is from `data`. */
const MIN_TYPO_LENGTH = 5;
/** Bounds the work that a flood of unknown keys can cause. */
const MAX_COMPARISONS = 200_000;
const MAX_KEY_LENGTH = 128;

function fold(key: string): string {
  return key.toLowerCase().replace(/[-_ ]/g, '');
}

/** Whether one letter was added, left out, changed, or swapped with the next. */
function isTypo(a: string, b: string): boolean {
  if (Math.max(a.length, b.length) < MIN_TYPO_LENGTH) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const agreeAfter = (inA: number, inB: number): boolean => a.slice(at + inA) === b.slice(at + inB);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at] && agreeAfter(2, 2);
  return isSwap || agreeAfter(1, 1) || agreeAfter(1, 0) || agreeAfter(0, 1);
}

function likelyKey(key: string, object: object, { names, branches }: Shape): string | undefined {
  const others = branches.map(
    (each) => each.patternProperties ?? each.propertyNames ?? each.additionalProperties,
  );
  // Where the schema describes other keys, as a record's does, they are data.
  if (others.some((other) => isObject(other) && Object.keys(other).length > 0)) return undefined;
  const absent = [...names].filter((name) => !Object.hasOwn(object, name));
  const folded = fold(key);
  const respelled = absent.find((name) => fold(name) === folded);
  // Where it invites other keys, a different word may well be meant.
  return respelled ?? (others.some(Boolean) ? undefined : absent.find((name) => isTypo(fold(name), folded)));
}

/** What one walk through the arguments has found. Every call pays for that walk, so it serves three checks. */
interface Survey {
  readonly misses: NearMiss[];
  readonly path: Path;
  comparisons: number;
  values: number;
  /** Whether the walk has reached every value, and met no number that was lost. */
  isClean: boolean;
}

function surveyTree(tree: Record<string, unknown>, shape: Shape, survey: Survey): void {
  if (Array.isArray(tree)) {
    for (let index = 0; index < tree.length; index++) surveyMember(tree[index], index, shape, survey);
    return;
  }
  const { names } = shape;
  for (const key in tree) {
    if (!names.has(key) && names.size > 0 && key.length <= MAX_KEY_LENGTH) {
      survey.comparisons += names.size;
      const likely = survey.comparisons <= MAX_COMPARISONS && likelyKey(key, tree, shape);
      if (likely) survey.misses.push({ path: [...survey.path], key, likely });
    }
    surveyMember(tree[key], key, shape, survey);
  }
}

function surveyMember(member: unknown, step: string | number, outer: Shape, survey: Survey): void {
  survey.values++;
  if (typeof member === 'number') survey.isClean &&= Number.isFinite(member);
  if (!isTree(member)) return;
  const shape = outer.at(step);
  if (!shape) {
    survey.isClean = false;
    return;
  }
  survey.path.push(step);
  surveyTree(member, shape, survey);
  survey.path.pop();
}

function memberAt(value: unknown, path: Path): unknown {
  return path.reduce((outer, step) => (isTree(outer) ? outer[step] : undefined), value);
}

function textAt(value: unknown, path: Path): string | undefined {
  try {
    return canonicalJson(memberAt(value, path));
  } catch {
    // A schema may make a value with no JSON form, such as a bigint.
    return String(memberAt(value, path));
  }
}

/** Refuses the near misses, except those that the schema itself turned into the likely key, as an alias. */
async function judgeNearMisses(args: unknown, misses: NearMiss[], check: Check): Promise<Checked> {
  const given = misses.map(({ path, key }) => textAt(args, [...path, key]));
  const stripped = structuredClone(args);
  for (const { path, key } of misses) delete (memberAt(stripped, path) as Record<string, unknown>)[key];
  const checked = await check(args);
  if (!checked.issues) {
    const without = await check(stripped);
    if (without.issues) return checked;
    misses = misses.filter(({ path, likely }, index) => {
      const parsed = textAt(checked.value, [...path, likely]);
      return parsed !== given[index] && parsed === textAt(without.value, [...path, likely]);
    });
    if (misses.length === 0) return checked;
  }
  const issues = misses.map(({ path, key, likely }) => ({
    path: [...path, key],
    message: `is not a known key. Did you mean "${likely}"?`,
  }));
  return { issues: [...issues, ...(checked.issues ?? [])] };
}

/**
 * Adds to a schema's check what it would let pass in a call's arguments: a number that was lost in parsing, and a
 * misspelled key, which would be dropped and leave its default in force.
 */
export function argumentsCheck(published: JsonSchema, check: Check): Check {
  let shape: Shape | undefined;
  return (args): MaybePromise<Checked> => {
    const survey: Survey = { misses: [], path: [], comparisons: 0, values: 1, isClean: true };
    surveyTree(args as Record<string, unknown>, (shape ??= Shape.of(published)), survey);
    const lost = !survey.isClean && findNonFinite(args);
    if (lost) return { issues: [{ path: lost, message: LOST_ADVICE }] };
    if (survey.misses.length > 0) return judgeNearMisses(args, survey.misses, check);
    return check(args, survey.isClean && survey.values <= MAX_UNSCREENED);
  };
}
