import type { InputOf, MetaObject, OutputOf, Schema } from '../../index.js';

/** An event type's name and schemas. A server and its clients can share one, which types both sides. */
export interface EventDefinition<
  Input extends Schema | undefined = Schema | undefined,
  Payload extends Schema | undefined = Schema | undefined,
> {
  /** What clients subscribe to, such as `incident.created`. */
  name: string;
  /** When the event happens. */
  description?: string;
  /** The schema of a subscription's arguments, such as its filters. */
  input?: Input;
  /** The schema of an event's data, which must be an object. */
  payload?: Payload;
  _meta?: MetaObject;
}

type AnyObject = Record<string, unknown>;

/** The type of what a schema takes, or any object where there is no schema. */
export type Given<S> = S extends Schema ? InputOf<S, AnyObject> : AnyObject;

/** The type of what a schema returns, or any object where there is no schema. */
export type Parsed<S> = S extends Schema ? OutputOf<S, AnyObject> : AnyObject;

/**
 * Returns its argument, with its types kept. Pass the definition to `addEvent` on a server, and to `subscribe` on a
 * client.
 *
 * @example
 * export const incidentCreated = defineEvent({
 *   name: 'incident.created',
 *   input: z.object({ severity: z.enum(['P1', 'P2']).optional() }),
 *   payload: z.object({ id: z.string(), severity: z.enum(['P1', 'P2']) }),
 * });
 */
export function defineEvent<
  Input extends Schema | undefined = undefined,
  Payload extends Schema | undefined = undefined,
>(definition: EventDefinition<Input, Payload>): EventDefinition<Input, Payload> {
  return definition;
}
