import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isObject } from '../util/json.js';
import { andThen, type MaybePromise } from '../util/promises.js';
import { branchesOf } from './keywords.js';
import { convert, EFFECT_REMEDY, skipLenient, type TypeBoxSchema, type TypeBoxValue } from './libraries.js';
import { isLarge, screen } from './pieces.js';

declare const described: unique symbol;

/** A plain JSON Schema. `jsonSchema<T>()` gives it a type. */
export interface JsonSchema<T = unknown> {
  readonly [keyword: string]: unknown;
  readonly [described]?: { readonly value: T };
}

/** A Standard Schema (zod, valibot, arktype and others) or a plain JSON Schema, such as TypeBox makes. */
export type Schema = StandardSchemaV1 | JsonSchema | TypeBoxSchema;

type Described<S, Otherwise> = S extends TypeBoxSchema
  ? TypeBoxValue<S>
  : S extends { static: infer T; params: unknown[] }
    ? T
    : typeof described extends keyof S
      ? S extends JsonSchema<infer T>
        ? unknown extends T
          ? Otherwise
          : T
        : Otherwise
      : Otherwise;

/** The type of the values that a schema accepts. */
export type InputOf<S, Otherwise = unknown> = S extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<S>
  : Described<S, Otherwise>;

/** The type of the value that a schema returns once it has parsed its input. */
export type OutputOf<S, Otherwise = unknown> = S extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<S>
  : Described<S, Otherwise>;

/**
 * States the type that a plain JSON Schema describes. The compiler takes your word for it.
 *
 * @example
 * const input = jsonSchema<{ id: string }>({ type: 'object', properties: { id: { type: 'string' } }, required: ['id'] });
 */
export function jsonSchema<T>(schema: Readonly<Record<string, unknown>>): JsonSchema<T> {
  return schema;
}

/** One way in which a value fails its schema: a `message`, and the `path` to the place. */
export type SchemaIssue = StandardSchemaV1.Issue;
export type Checked = StandardSchemaV1.Result<unknown>;
/** Checks a value. A caller that has counted the value's parts says `isSmall`, which spares counting them again. */
export type Check = (value: unknown, isSmall?: boolean) => MaybePromise<Checked>;

/** Validates plain JSON Schemas. Standard Schemas validate themselves. */
export interface Validator {
  /** Returns a function that lists a value's issues, or none if it is valid. Throws if the schema cannot be used. */
  compile(schema: JsonSchema): MaybePromise<(value: unknown) => readonly SchemaIssue[]>;
  /** Throws if `compile` would. A server calls it when a schema is added, so it should be quick. */
  check?(schema: JsonSchema): void;
}

export function isStandard(schema: Schema): schema is StandardSchemaV1 {
  return '~standard' in schema;
}

/** Returns the function that checks values. It compiles a plain schema once, on first use. */
export function checkerFor(schema: Schema, validator: Validator): Check {
  if (isStandard(schema)) {
    const standard = schema['~standard'];
    const byLibrary = async (part: unknown): Promise<readonly SchemaIssue[]> =>
      (await standard.validate(part)).issues ?? [];
    let published: JsonSchema | undefined;
    const byPublished = async (part: unknown): Promise<readonly SchemaIssue[]> =>
      (await validator.compile((published ??= convert(schema, 'input', skipLenient))))(part);
    return (value, isSmall) =>
      !isSmall && isLarge(value)
        ? screen(value, byLibrary, byPublished).then((issues) =>
            issues ? { issues } : standard.validate(value),
          )
        : standard.validate(value);
  }
  let compiled: ReturnType<Validator['compile']> | undefined;
  return (value) =>
    andThen((compiled ??= validator.compile(schema as JsonSchema)), (validate) => {
      compiled = validate;
      const issues = validate(value);
      return issues.length === 0 ? { value } : { issues };
    });
}

/** Returns the JSON Schema of what `schema` accepts (`input`) or returns (`output`). */
export function toJsonSchema(schema: Schema, side: 'input' | 'output'): JsonSchema {
  if (isStandard(schema)) {
    const converted = convert(schema, side);
    if (side === 'output') forEachSubschema(converted, (each) => requireOnlyJson(each, converted));
    return converted;
  }
  // As JSON Schema, the members of these two would be unknown keywords, and anything would pass.
  if ('ast' in schema) throw new TypeError(`An Effect schema is not a Standard Schema. ${EFFECT_REMEDY}`);
  if (Object.values(schema).some((member) => isStandard(Object(member))))
    throw new TypeError('An object of schemas is not a schema. Wrap it, as in z.object({ ... }).');
  return schema as JsonSchema;
}

const RESTRICTING = /^(type|const|enum|not|\$ref|...Of|pattern)$/;

/** A member that takes anything may hold `undefined`, which JSON leaves out. */
function requireOnlyJson(object: Record<string, unknown>, root: JsonSchema): void {
  if (!Array.isArray(object.required)) return;
  object.required = object.required.filter((name: string) => {
    const member: unknown = Object(object.properties)[name] ?? object.additionalProperties;
    if (Object(member).type) return true;
    return branchesOf([member], root).every((branch) =>
      Object.keys(branch).some((key) => RESTRICTING.test(key)),
    );
  });
}

/** Keywords that hold data, so nothing inside them is a schema. */
export const DATA_KEYWORDS = ['const', 'default', 'enum', 'examples'];
/** Keywords whose members have names of the author's choice. */
const NAMING_KEYWORD =
  /^(properties|patternProperties|dependent(Schemas|Required)|dependencies|\$defs|definitions)$/;

/**
 * Visits a schema and every schema inside it. `path` holds the names of the properties that lead to the subschema, or
 * is `undefined` if any other keyword lies on the way. `placeLength` is the length of the names and `$id`s on the way.
 */
export function forEachSubschema(
  root: unknown,
  visit: (schema: Record<string, unknown>, path: string[] | undefined, placeLength: number) => void,
): void {
  function walk(schema: unknown, placeLength: number, path?: string[]): void {
    if (Array.isArray(schema)) for (const branch of schema) walk(branch, placeLength);
    if (!isObject(schema)) return;
    if (typeof schema.$id === 'string') placeLength += schema.$id.length;
    visit(schema, path, placeLength);
    for (const [keyword, value] of Object.entries(schema)) {
      if (NAMING_KEYWORD.test(keyword) && isObject(value)) {
        for (const [name, member] of Object.entries(value))
          walk(
            member,
            placeLength + name.length,
            path && keyword === 'properties' ? [...path, name] : undefined,
          );
      } else if (!DATA_KEYWORDS.includes(keyword)) walk(value, placeLength + keyword.length);
    }
  }
  walk(root, 0, []);
}

const MAX_ISSUES_SHOWN = 20;
const MAX_ISSUE_LENGTH = 500;

/** Returns one line for each issue, with its path and what was expected there. */
export function describeIssues(issues: readonly SchemaIssue[]): string {
  const lines = Array.from(issues.slice(0, MAX_ISSUES_SHOWN), ({ path = [], message }) => {
    const place = Array.from(path, (step) => String(typeof step === 'object' ? step.key : step)).join('.');
    return `- ${place || '(root)'}: ${message}`.slice(0, MAX_ISSUE_LENGTH);
  });
  if (issues.length > lines.length) lines.push(`- and ${issues.length - lines.length} more`);
  return lines.join('\n');
}
