import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { EventsClientExtension } from '@modelcontextprotocol/client/ext/events';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { EventsExtension, type EmitOnlyEventHandle } from '@modelcontextprotocol/server/ext/events';
import { nodeWebhookSender } from '@modelcontextprotocol/server/ext/events/node';
import { consume, input, listen, NAME, nextIncident, obey, payload, POLL_MS } from './workload.js';

let incidents: EmitOnlyEventHandle<ReturnType<typeof nextIncident>>;
let clientEvents: EventsClientExtension;

obey({
  async receive() {
    const origin = await listen(toNodeHandler({ fetch: (request) => handle(request) }));
    clientEvents = new EventsClientExtension({ webhook: { url: origin }, pollIntervalFloorMs: POLL_MS });
    const handle = clientEvents.createWebhookHandler();
    return origin;
  },
  async serve(origin) {
    const events = new EventsExtension({
      defaultNextPollMs: POLL_MS,
      webhookTtlMs: 600_000,
      webhookSender: nodeWebhookSender(),
      trustedOrigins: [origin],
      getPrincipal: () => 'bench',
    });
    incidents = events.registerEvent(NAME, {
      emitOnly: true,
      inputSchema: input,
      payloadSchema: payload,
      match: (_, { data }, args) => data.service === args.service,
    });
    const build = (): McpServer =>
      new McpServer({ name: 'bench', version: '1.0.0' }, { extensions: [events] });
    return `${await listen(toNodeHandler(createMcpHandler(build)))}/mcp`;
  },
  async emit(count) {
    while (count-- > 0) await incidents.emit({ data: nextIncident() });
  },
  async subscribe(url, delivery, count) {
    const client = new Client(
      { name: 'bench', version: '1.0.0' },
      { versionNegotiation: { mode: 'auto' }, extensions: [clientEvents] },
    );
    await client.connect(new StreamableHTTPClientTransport(new URL(url)));
    for (let subscriber = 0; subscriber < count; subscriber++)
      void consume(
        await clientEvents.subscribe({
          name: NAME,
          arguments: { service: 'checkout', subscriber },
          delivery,
        }),
      );
  },
});
