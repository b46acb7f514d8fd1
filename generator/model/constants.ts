import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../input-error.js';
import { specUrl, type Overlay } from '../schema/overlay.js';
import { placeOf, type Literal } from '../schema/schema.js';
import type { Constant, ErrorClass, Scope } from './model.js';
import { constantOf, memberOf } from './shape.js';

export function errorCodes(errors: ErrorClass[], see: string | undefined): Constant[] {
  const value = errors.map(({ codeName, code, definition }) => ({
    name: codeName,
    value: code,
    see: definition.see,
  }));
  return value.length > 0 ? [{ name: 'ErrorCode', group: true, value, see }] : [];
}

/** Returns the members of the `_meta` objects, each under the last part of its key. */
function metaKeys({ definitions, resolve }: Scope): Constant[] {
  const keys = new Map<string, Constant>();
  for (const { name, shape, see } of definitions.values()) {
    const object = resolve(shape);
    if (!name.endsWith('MetaObject') || object.kind !== 'object') continue;
    for (const { name: key, deprecated } of object.members) {
      if (!keys.has(key)) keys.set(key, { name: key.split('/').at(-1)!, value: key, deprecated, see });
    }
  }
  return [...keys.values()];
}

function loggingLevels({ definitions }: Scope, order: string[]): Constant[] {
  const definition = definitions.get('LoggingLevel');
  if (!definition) return [];
  const { shape, deprecated, see } = definition;
  if (shape.kind !== 'literal' || !isDeepStrictEqual(shape.values.toSorted(), order.toSorted())) {
    throw new InputError(`${placeOf('LoggingLevel')} differs from loggingLevels in the overlay`);
  }
  return [
    { name: 'LOGGING_LEVELS', value: order, description: 'From least to most severe.', deprecated, see },
  ];
}

function completionLimit({ definitions, resolve }: Scope): Constant[] {
  const result = definitions.get('CompleteResult');
  const completion = result && memberOf(result.shape, 'completion', resolve);
  const values = completion && memberOf(completion.shape, 'values', resolve)?.shape;
  const value = values?.kind === 'array' ? values.limits.maxItems : undefined;
  return value === undefined ? [] : [{ name: 'MAX_COMPLETION_VALUES', value, see: result?.see }];
}

/** Returns the names of a definition's members, for code that picks them from among other options. */
function memberList({ definitions, resolve }: Scope, name: string): Constant {
  const definition = definitions.get(name);
  const object = definition && resolve(definition.shape);
  if (object?.kind !== 'object') throw new InputError(`${placeOf(name)} must be an object`);
  return {
    name: `${name.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase()}_MEMBERS`,
    value: object.members.map((member) => member.name),
    description: `The names of the members of \`${name}\`.`,
    see: definition?.see,
  };
}

function groupOf(name: string, values: Record<string, Literal>, description: string, see: string): Constant {
  const value = Object.entries(values).map(([key, member]) => ({ name: key, value: member, see }));
  return { name, group: true, value, description, see };
}

export function coreConstants(
  scope: Scope,
  errors: ErrorClass[],
  overlay: Overlay,
  revision: string,
  protocolVersion: string,
): Constant[] {
  const request = scope.definitions.get('JSONRPCRequest');
  const jsonrpc = request && constantOf(request.shape, 'jsonrpc', scope.resolve);
  if (!jsonrpc) throw new InputError(`${placeOf('JSONRPCRequest')} must have a constant "jsonrpc" member`);
  return [
    { name: 'PROTOCOL_VERSION', value: protocolVersion, see: specUrl(revision, 'basic/versioning') },
    { name: 'JSONRPC_VERSION', value: jsonrpc, see: request.see },
    ...errorCodes(errors, specUrl(revision, 'basic/index#error-codes')),
    { name: 'MetaKey', group: true, value: metaKeys(scope), see: specUrl(revision, 'basic/index#_meta') },
    ...loggingLevels(scope, overlay.loggingLevels),
    ...completionLimit(scope),
    {
      name: 'COMPLETE',
      value: 'complete',
      description: 'The `resultType` of a final answer.',
      see: specUrl(revision, 'basic/index#result-responses'),
    },
    groupOf(
      'CACHE_DEFAULTS',
      overlay.cacheDefaults,
      'The hints of a cacheable result that sets none.',
      specUrl(revision, 'server/utilities/caching#cacheable-results'),
    ),
    ...overlay.memberLists.map((name) => memberList(scope, name)),
    groupOf(
      'TOOL_META_OWNERS',
      overlay.toolMetaOwners,
      "Paths in a tool's `_meta` that work only with an extension, each with the error of a server that lacks it.",
      specUrl(revision, 'basic/index#_meta'),
    ),
    {
      name: 'MOUNTED_EXTENSIONS',
      value: overlay.mountedExtensions,
      description: 'The extensions that add no method and no result type, and so work through any mount.',
      see: specUrl(revision, 'basic/versioning#extension-negotiation'),
    },
  ];
}
