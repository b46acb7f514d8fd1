import {
  EXTENSION_ID,
  ListEventsRequest,
  type EventDescriptor,
} from '../../../../generated/extensions/events/index.js';
import { findHeaderParams } from '../../../client/extension.js';
import type { CallOptions, Client } from '../../../client/index.js';
import { LocalError } from '../../../index.js';
import { messageOf, quote } from '../../../util/text.js';

/**
 * Walks a server's event types. One whose `x-mcp-header` annotations are not valid is left out, with a warning.
 *
 * @throws A `LocalError` with the code `unsupported` if the server does not offer the extension.
 * @example
 * for await (const { name, delivery } of listEvents(client)) console.log(name, delivery);
 */
export async function* listEvents(client: Client, options: CallOptions = {}): AsyncIterable<EventDescriptor> {
  const { capabilities } = await client.discover(options);
  if (!capabilities.extensions?.[EXTENSION_ID])
    throw new LocalError('unsupported', `The server does not offer events (${EXTENSION_ID}).`);
  for await (const type of client.paginate(ListEventsRequest, {}, options)) {
    try {
      findHeaderParams(type.inputSchema);
    } catch (error) {
      client.warn(`The event ${quote(type.name)} was left out of the list. ${messageOf(error)}`);
      continue;
    }
    yield type;
  }
}
