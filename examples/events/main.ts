import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Client } from 'mcpwright/client';
import { addEvent, events, subscribe, webhookReceiver } from 'mcpwright/events';
import { Server } from 'mcpwright/server';
import { memoryTransport } from 'mcpwright/testing';
import { incidentCreated } from './events.js';

// The client's endpoint for webhooks. A real one has a public HTTPS address, and needs no unsafeAllowOrigins.
const endpoint = createServer().listen(0, '127.0.0.1');
await once(endpoint, 'listening');
const origin = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}`;
const receiver = webhookReceiver({ url: `${origin}/hooks` });
endpoint.on('request', receiver.listener);

const server = new Server({
  name: 'pager',
  version: '1.0.0',
  extensions: [events({ unsafeAllowOrigins: [origin] })],
});
const incidents = addEvent(server, {
  ...incidentCreated,
  match: (incident, { severity }) => severity === undefined || incident.severity === severity,
});

// Webhooks need an authenticated caller. On HTTP, the auth option provides one.
const transport = memoryTransport(server, { auth: { id: 'ada', scopes: [] } });
const client = new Client({ name: 'desk', version: '1.0.0', transport });

let cursor: string | null = null;
for (const mode of ['push', 'poll', 'webhook'] as const) {
  const urgent = await subscribe(client, incidentCreated, { severity: 'P1' }, { mode, receiver });
  await incidents.emit({ title: 'A slow report', severity: 'P3' });
  await incidents.emit({ title: 'Checkout is down', severity: 'P1' });
  for await (const event of urgent) {
    console.log(`By ${urgent.mode}: ${event.data.title}`);
    cursor = event.cursor;
    break;
  }
}

await incidents.emit({ title: 'Search failed while nobody listened', severity: 'P1' });
for await (const { data } of await subscribe(client, incidentCreated, { severity: 'P1' }, { cursor })) {
  console.log(`From the stored cursor: ${data.title}`);
  break;
}

await client.close();
endpoint.close();
