import { serveStdio } from 'mcpwright/node';
import { eventServer } from './world.js';

const { server, handle } = eventServer();
server.tool({ name: 'post' }, async () => {
  for (let n = 0; n < 3000; n++) await handle.emit({ n, channel: n % 2 ? 'odd' : 'even' });
});
await serveStdio(server);
