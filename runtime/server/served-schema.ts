import { findNonFinite } from '../util/numbers.js';
import { argumentsCheck } from '../validation/arguments.js';
import { describe, inlineReferences } from '../validation/publish.js';
import {
  isStandard,
  type Check,
  type JsonSchema,
  type Schema,
  type Validator,
} from '../validation/schema.js';
import { featureChecker } from './failures.js';

/** A schema as a server uses it: in a list, and to check values. */
export interface ServedSchema {
  readonly listed: JsonSchema;
  readonly check: Check;
}

/**
 * Prepares a schema of an extension's own feature, as the server does a tool's. An `input` checks what a client has
 * sent, and refuses a misspelled key. An `output` checks what is about to be sent as JSON.
 *
 * @param feature Names it in errors, as in `widget "dial"`.
 * @throws TypeError if the schema cannot be used.
 */
export function serveSchema(
  server: { readonly validator: Validator },
  feature: string,
  schema: Schema,
  side: 'input' | 'output',
): ServedSchema {
  const described = describe(schema, side, server.validator);
  const listed = inlineReferences(described);
  const check = featureChecker(feature, schema, server.validator);
  if (side === 'input') return { listed, check: argumentsCheck(described, check) };
  return {
    listed,
    check(value) {
      const path = findNonFinite(value);
      if (path) return { issues: [{ path, message: 'is NaN or infinite, which JSON cannot carry' }] };
      // A JSON Schema describes the JSON, where a Date is a string.
      return check(isStandard(schema) ? value : JSON.parse(JSON.stringify(value) ?? 'null'));
    },
  };
}
