import { join } from 'node:path';
import { InputError, withErrorLabel } from '../input-error.js';
import { SCHEMA_DIR } from '../paths.js';
import { readCorrections, type Correction, type Corrections } from './correct.js';
import { readJson } from './read.js';
import { isRecord, mapValues } from './schema.js';
import { validated } from './validate.js';

/** What a method's schema cannot say about it. */
export interface MethodFacts {
  /** The param that is mirrored in the `Mcp-Name` header. */
  nameParam?: string;
  /** Whether the request is safe to retry. */
  readOnly?: boolean;
  /** Whether the request stays open and carries notifications until one side ends it. */
  streaming?: boolean;
  /** Whether the request only follows up on work that an earlier request began. */
  followUp?: boolean;
  /** The definition that answers the request, where the schema has none under the usual name. */
  answeredBy?: string;
}

/** How a server says that the lists of one capability have changed. */
export interface ListChange {
  /** The method of the notification. */
  notification: string;
  /** The member of the listen filter that asks for the notification. */
  filter: string;
  /** The methods whose results the notification makes stale. */
  invalidates: string[];
}

/** What we know of the protocol beyond its schema. `docs/updating-the-spec.md` explains each member. */
export interface Overlay {
  /** A user's corrections, if there are any, and then ours. */
  corrections: Corrections[];
  omit: Record<string, string[]>;
  exportAs: Record<string, string>;
  deprecated: Record<string, string>;
  open: string[];
  noClass: string[];
  dataClasses: string[];
  impliedFeatures: Record<string, Record<string, string>>;
  cacheDefaults: Record<string, string | number>;
  methods: Record<string, MethodFacts>;
  listChanges: Record<string, ListChange>;
  runtimeFills: Record<string, string[]>;
  memberLists: string[];
  toolMetaOwners: Record<string, string>;
  mountedExtensions: string[];
  errorCodeNames: Record<string, string>;
  loggingLevels: string[];
  links: Record<string, string>;
}

/** The paths of the files with which a user mends a schema. */
export interface Amendments {
  overlay?: string;
  corrections?: string;
}

const text = { type: 'string' };
const flag = { type: 'boolean' };
const identifier = { type: 'string', pattern: '^[A-Za-z_]\\w*$' };
const names = { type: 'array', items: text };
const recordOf = (value: object) => ({ type: 'object', additionalProperties: value });
const objectOf = (properties: object) => ({ type: 'object', additionalProperties: false, properties });

export const METHODS_FORMAT = recordOf(
  objectOf({ nameParam: text, readOnly: flag, streaming: flag, followUp: flag, answeredBy: text }),
);

const FORMAT = objectOf({
  omit: recordOf(names),
  exportAs: recordOf(text),
  deprecated: recordOf(text),
  open: names,
  noClass: names,
  dataClasses: names,
  impliedFeatures: recordOf(recordOf(text)),
  cacheDefaults: objectOf({ ttlMs: { type: 'integer', minimum: 0 }, cacheScope: text }),
  methods: METHODS_FORMAT,
  listChanges: recordOf({
    ...objectOf({ notification: text, filter: text, invalidates: names }),
    required: ['notification', 'filter', 'invalidates'],
  }),
  runtimeFills: recordOf(names),
  memberLists: { type: 'array', items: identifier },
  toolMetaOwners: recordOf(text),
  mountedExtensions: names,
  errorCodeNames: recordOf(identifier),
  loggingLevels: names,
  links: recordOf(text),
} satisfies Record<Exclude<keyof Overlay, 'corrections'>, object>);

function readUserOverlay(path: string | undefined): Partial<Overlay> {
  if (path === undefined) return {};
  const json = readJson(path);
  return withErrorLabel(path, () => validated(json, FORMAT));
}

/** Lays one record over another, member by member. Anything but a record replaces what was there. */
export function layOver<T>(under: T, over: unknown): T {
  if (!isRecord(under) || !isRecord(over)) return (over ?? under) as T;
  const own = (record: Record<string, unknown>, key: string) =>
    Object.hasOwn(record, key) ? record[key] : undefined;
  return mapValues({ ...under, ...over }, (_, key) => layOver(own(under, key), own(over, key))) as T;
}

function userCorrections({ corrections }: Amendments): Corrections[] {
  return corrections === undefined ? [] : [readCorrections(corrections)];
}

/** Returns our overlay and corrections, with a user's laid over them. */
export function readOverlay(amendments: Amendments = {}): Overlay {
  const ours = readJson(join(SCHEMA_DIR, 'overlay.json')) as Overlay;
  const theirs = readUserOverlay(amendments.overlay);
  const overlay = layOver(ours, theirs);
  // These lists are sets of names, to which a user adds.
  for (const key of ['open', 'noClass', 'dataClasses', 'memberLists', 'mountedExtensions'] as const)
    overlay[key] = [...new Set([...ours[key], ...overlay[key]])];
  const list = readJson(join(SCHEMA_DIR, 'corrections.json')) as Correction[];
  const corrections = [
    ...userCorrections(amendments),
    { label: "mcpwright's schema/corrections.json", list },
  ];
  return { ...overlay, corrections };
}

/** What a user's files say about an extension's schema. */
export type ExtensionAmendments = Pick<Overlay, 'methods' | 'corrections'>;

export function readExtensionAmendments(amendments: Amendments): ExtensionAmendments {
  const { methods = {}, ...others } = readUserOverlay(amendments.overlay);
  const [other] = Object.keys(others);
  if (other !== undefined)
    throw new InputError(
      `${amendments.overlay}: an extension's overlay takes only "methods", not "${other}".`,
    );
  return { methods, corrections: userCorrections(amendments) };
}

/** Returns the address of a page of the specification, such as `basic/index#messages`. */
export function specUrl(revision: string, page: string): string {
  return `https://modelcontextprotocol.io/specification/${revision}/${page}`;
}
