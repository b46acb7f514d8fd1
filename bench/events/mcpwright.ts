import { Client } from 'mcpwright/client';
import {
  addEvent,
  events,
  subscribe,
  webhookReceiver,
  type EventHandle,
  type WebhookReceiver,
} from 'mcpwright/events';
import { httpTransport, toNodeHandler } from 'mcpwright/node';
import { Server, type ServerAuth } from 'mcpwright/server';
import { consume, input, listen, NAME, nextIncident, obey, payload, POLL_MS } from './workload.js';

const auth: ServerAuth = {
  resource: 'http://127.0.0.1/mcp',
  documents: new Map(),
  authenticate: () => ({ caller: { id: 'bench', scopes: [] } }),
  insufficientScope: () => 'Bearer',
};

let incidents: EventHandle<ReturnType<typeof nextIncident>>;
let receiver: WebhookReceiver;

obey({
  async receive() {
    const origin = await listen((request, response) => receiver.listener(request, response));
    receiver = webhookReceiver({ url: origin });
    return origin;
  },
  async serve(origin) {
    const extensions = [events({ pollIntervalMs: POLL_MS, unsafeAllowOrigins: [origin] })];
    const server = new Server({ name: 'bench', version: '1.0.0', extensions });
    incidents = addEvent(server, {
      name: NAME,
      input,
      payload,
      match: (data, args) => data.service === args.service,
    });
    return `${await listen(toNodeHandler(server, { auth }))}/mcp`;
  },
  async emit(count) {
    while (count-- > 0) await incidents.emit(nextIncident());
  },
  async subscribe(url, mode, count) {
    const client = new Client({ name: 'bench', version: '1.0.0', transport: httpTransport(url) });
    for (let subscriber = 0; subscriber < count; subscriber++)
      void consume(
        await subscribe(
          client,
          NAME,
          { service: 'checkout', subscriber },
          { mode, receiver, minPollMs: POLL_MS },
        ),
      );
  },
});
