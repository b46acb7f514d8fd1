// A replica in a process of its own. It prints its URL, and then a line when it first serves each mode.
import { writeSync } from 'node:fs';
import { serveHttp } from 'mcpwright/node';
import { redisEvents } from 'mcpwright/redis';
import { z } from 'zod';
import { eventServer } from '../events/world.js';
import { tokenAuth } from '../support/pair.js';

const { url, origin } = JSON.parse(process.argv[2]);
const served = new Set();
function match(_data, { channel }) {
  if (!served.has(channel)) writeSync(1, `${channel}\n`);
  served.add(channel);
  return true;
}
const backend = redisEvents(url, { timeoutMs: 20_000, lockMs: 2000 });
const { server, handle } = eventServer(
  { backend, unsafeAllowOrigins: [origin] },
  { match },
  { onError: undefined },
);
server.tool({ name: 'post', input: z.object({ numbers: z.array(z.number()) }) }, async ({ numbers }) => {
  await Promise.all(numbers.map((n) => handle.emit({ n }, { eventId: `e${n}` })));
});

const serving = await serveHttp(server, { auth: tokenAuth });
writeSync(1, `${serving.url}\n`);
// Nothing calls `process.exit` after this, so the process ends only if no timer or connection is left.
process.stdin.resume().on('end', serving.close);
