import { EXTENSION_ID } from '../../../generated/extensions/events/index.js';
import type { ClientExtension } from '../../client/index.js';
import type { Schema } from '../../index.js';
import type { Server, ServerExtension } from '../../server/index.js';
import { explainFailure } from '../../util/text.js';
import type { Given } from './define-event.js';
import type { EventHandle, EventOptions } from './server/declaration.js';
import { EventType } from './server/event-type.js';
import { installEvents, type Installed } from './server/install.js';
import { readEventLimits, type EventsOptions } from './server/options.js';

const installed = /* @__PURE__ */ new WeakMap<Server, Installed>();

/**
 * The Events extension with settings of your own, for a server's `extensions`. Without it, the first `addEvent` turns
 * the extension on with its defaults. A client needs only `subscribe`.
 *
 * @example
 * const server = new Server({ name: 'pager', version: '1.0.0', extensions: [events({ backend: redisEvents(url) })] });
 */
export function events(options: EventsOptions = {}): ServerExtension & ClientExtension {
  const limits = readEventLimits(options);
  const partsOf = (server: Server): Installed => installed.get(server) as Installed;
  return {
    id: EXTENSION_ID,
    server: {
      install(server) {
        if (installed.has(server))
          throw new TypeError('Events is on already. Add events() once, and before the first addEvent.');
        installed.set(server, installEvents(server, limits, options));
      },
      start: (server) => partsOf(server).start(),
      stop: (server) => partsOf(server).stop(),
      listen: (filter, _ctx, server) => partsOf(server).types.grantChanges(filter),
    },
  };
}

/**
 * Adds an event type, which clients can then poll, stream, or have delivered to a webhook.
 *
 * @throws TypeError if the name is taken, or the definition is not valid.
 * @example
 * const incidents = addEvent(server, {
 *   ...incidentCreated,
 *   match: (incident, { severity }) => severity === undefined || incident.severity === severity,
 * });
 * await incidents.emit({ id: 'INC-7', severity: 'P1' });
 */
export function addEvent<
  Input extends Schema | undefined = undefined,
  Payload extends Schema | undefined = undefined,
>(server: Server, options: EventOptions<Input, Payload>): EventHandle<Given<Payload>> {
  if (!installed.has(server)) server.extend(events());
  const { types, log } = installed.get(server) as Installed;
  return explainFailure(`The event "${options.name}" cannot be added.`, () => {
    const type = new EventType(server, options as EventOptions);
    return { remove: types.add(type), emit: (data, details) => log.emit(type, data, details) };
  });
}
