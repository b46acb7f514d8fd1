import { canonicalJson, isObject } from '../../runtime/util/json.js';
import { fitNames } from '../names.js';

type Schema = Record<string, unknown>;

/** A tool's input as model APIs take it: an object with named properties. */
export interface ObjectSchema {
  type: 'object';
  properties: Record<string, unknown>;
  required?: string[];
  [keyword: string]: unknown;
}

/** OpenAI and Anthropic refuse the whole request if one tool has such a keyword at its root. */
const NOT_AT_ROOT = ['allOf', 'anyOf', 'oneOf', 'not', 'enum', 'const', 'if', 'then', 'else', '$ref'];
const HOLDS_SCHEMAS = [
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'items', 'prefixItems', 'contains'],
  ...['additionalProperties', 'propertyNames', 'unevaluatedItems', 'unevaluatedProperties'],
];
const HOLDS_NAMED_SCHEMAS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
/** Anthropic's rule for the name of an argument. */
const MAX_ARGUMENT_LENGTH = 64;
const UNFIT_IN_ARGUMENT = /[^\w.-]+/g;
/** The definition that keeps the root as it was, for the references that point into it. */
const ORIGINAL = 'originalInput';

/** Returns a copy of a schema in which `change` has been applied to every schema, from the outside in. */
function mapSchemas(schema: unknown, change: (schema: Schema) => Schema): unknown {
  if (Array.isArray(schema)) return schema.map((each) => mapSchemas(each, change));
  if (!isObject(schema)) return schema;
  const members = Object.entries(change(schema)).map(([keyword, value]) => {
    if (HOLDS_SCHEMAS.includes(keyword)) return [keyword, mapSchemas(value, change)];
    if (!HOLDS_NAMED_SCHEMAS.includes(keyword) || !isObject(value)) return [keyword, value];
    const named = Object.entries(value).map(([name, each]) => [name, mapSchemas(each, change)]);
    return [keyword, Object.fromEntries(named)];
  });
  return Object.fromEntries(members);
}

/** Anthropic takes only JSON Schema 2020-12, whose tuples differ from draft-07's. OpenAI wants `items` in every array. */
function modernise({ $schema: _dialect, ...schema }: Schema): Schema {
  if (typeof schema.$ref === 'string') schema.$ref = schema.$ref.replace(/\/items(?=\/\d)/g, '/prefixItems');
  if (!Array.isArray(schema.items))
    return [schema.type].flat().includes('array') ? { items: {}, ...schema } : schema;
  const { items, additionalItems, ...rest } = schema;
  const after =
    additionalItems === false ? { maxItems: items.length, items: {} } : { items: additionalItems ?? {} };
  return { ...after, ...rest, prefixItems: items };
}

/** The arguments that a schema names, each with the schemas that it may have. */
interface Arguments {
  readonly choices: Map<string, Map<string, unknown>>;
  readonly required: Set<string>;
}

function follow(root: Schema, reference: unknown): unknown {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
  const keys = reference.split('/').slice(1);
  return keys.reduce(
    (value: unknown, key) => (value as Schema | undefined)?.[key.replaceAll('~1', '/').replaceAll('~0', '~')],
    root,
  );
}

/** Gathers the arguments of a root and of all that it is composed of. Each schema is visited once. */
function gatherArguments(root: Schema): Arguments {
  const choices: Arguments['choices'] = new Map();
  const requiredBy = new Map<Schema, Set<string>>();
  const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

  function visit(schema: unknown): Set<string> {
    if (!isObject(schema)) return new Set();
    const known = requiredBy.get(schema);
    if (known) return known;
    const required = new Set(listOf(schema.required).map(String));
    requiredBy.set(schema, required);
    for (const [name, given] of Object.entries(isObject(schema.properties) ? schema.properties : {}))
      choices.set(name, (choices.get(name) ?? new Map<string, unknown>()).set(canonicalJson(given), given));
    for (const part of [follow(root, schema.$ref), ...listOf(schema.allOf)])
      for (const name of visit(part)) required.add(name);
    for (const branches of [schema.anyOf, schema.oneOf, [schema.then, schema.else]]) {
      const [first = [], ...others] = listOf(branches).map(visit);
      for (const name of first) if (others.every((other) => other.has(name))) required.add(name);
    }
    return required;
  }
  return { required: visit(root), choices };
}

/** A schema for a model, and the way back from the model's names of its arguments to the tool's. */
export interface ModelInput {
  readonly schema: ObjectSchema;
  readonly argumentNames: ReadonlyMap<string, string>;
}

/**
 * Rewrites a tool's input schema into what the model APIs accept. A composed root becomes one object that has the
 * arguments of all its parts, and its rules move into the description. The server still checks them.
 */
export function modelInput(inputSchema: Schema): ModelInput {
  const root = mapSchemas(inputSchema, modernise) as Schema;
  const { choices, required } = gatherArguments(root);
  const names = fitNames(choices.keys(), MAX_ARGUMENT_LENGTH, UNFIT_IN_ARGUMENT);
  const renamed = [...names].filter(([own, fitted]) => own !== fitted);
  const argumentNames = new Map(renamed.map(([own, fitted]) => [fitted, own]));
  const rules = Object.entries(root).filter(([keyword]) => NOT_AT_ROOT.includes(keyword));
  if (rules.length === 0 && renamed.length === 0)
    return { schema: { properties: {}, ...root, type: 'object' }, argumentNames };

  const ownProperties = isObject(root.properties) ? root.properties : {};
  const properties = [...choices].map(([name, schemas]) => {
    // The root's own schema of an argument holds in every branch, and a branch often repeats only a part of it.
    const anyOf = Object.hasOwn(ownProperties, name) ? [ownProperties[name]] : [...schemas.values()];
    return [names.get(name), anyOf.length === 1 ? anyOf[0] : { anyOf }];
  });
  const flat: Schema = {
    ...Object.fromEntries(Object.entries(root).filter(([keyword]) => !NOT_AT_ROOT.includes(keyword))),
    type: 'object',
    properties: Object.fromEntries(properties),
    required: [...required].map((name) => names.get(name) ?? name),
  };
  if (rules.length > 0) {
    const rule = `The arguments must also fit this JSON Schema: ${JSON.stringify(Object.fromEntries(rules))}`;
    flat.description = [root.description, rule].filter(Boolean).join('\n');
  }
  return { schema: keepReferences(flat, root) as ObjectSchema, argumentNames };
}

/** Flattening moves what a reference such as `#/anyOf/0/properties/id` points at, so the root is kept for those. */
function keepReferences(flat: Schema, root: Schema): Schema {
  let isNeeded = false;
  const redirect = (schema: Schema): Schema => {
    const { $ref } = schema;
    if (typeof $ref !== 'string' || !/^#($|\/(?!(\$defs|definitions)\/))/.test($ref)) return schema;
    isNeeded = true;
    return { ...schema, $ref: `#/$defs/${ORIGINAL}${$ref.slice(1)}` };
  };
  const redirected = mapSchemas(flat, redirect) as Schema;
  if (!isNeeded) return flat;
  const { $defs: _defs, definitions: _definitions, $id: _id, ...original } = root;
  return {
    ...redirected,
    $defs: { ...(redirected.$defs as Schema), [ORIGINAL]: mapSchemas(original, redirect) },
  };
}
