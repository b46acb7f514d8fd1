import { addEvent } from 'mcpwright/events';
import { createHandler, Server } from 'mcpwright/server';

const server = new Server({ name: 'edge', version: '1.0.0' });
addEvent(server, {
  name: 'counted',
  source(_args, { cursor = '-1' }) {
    const n = Number(cursor) + 1;
    return { events: [{ eventId: `e${n}`, data: { n } }], cursor: String(n), nextPollMs: 10 };
  },
});
const emitted = addEvent(server, { name: 'emitted' });
server.tool({ name: 'emit' }, () => emitted.emit({ n: 0 }));

const auth = {
  resource: 'http://127.0.0.1/mcp',
  documents: new Map(),
  authenticate: () => ({ caller: { id: 'ada', scopes: [] } }),
};
export default { fetch: createHandler(server, { auth }) };
