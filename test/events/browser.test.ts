import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { toNodeHandler } from 'mcpwright/node';
import { chromiumSkip, openPage } from '../support/chromium.js';
import { connect } from '../support/pair.js';
import { eventServer, listen, pollOnce, range } from './world.js';

test('a page in Chromium polls and streams', { skip: chromiumSkip }, async (t) => {
  const entryPoints = [fileURLToPath(new URL('page.ts', import.meta.url))];
  const { outputFiles } = await build({ entryPoints, bundle: true, platform: 'browser', write: false });
  const { server, emit } = eventServer();
  const mcp = toNodeHandler(server);
  t.after(() => mcp.close());
  const origin = await listen(t, (request, response) => {
    if (request.url === '/mcp') return mcp(request, response);
    if (request.url === '/page.js')
      return response.writeHead(200, { 'content-type': 'text/javascript' }).end(outputFiles[0].text);
    response.writeHead(200, { 'content-type': 'text/html' }).end('<script src="/page.js"></script>');
  });
  const { cursor } = await pollOnce(connect(t, server));
  await emit(range(1500));
  const page = await openPage(t);
  await page.goto(origin);
  for (const mode of ['poll', 'push'])
    assert.deepEqual(await page.evaluate(`readEvents('${mode}', '${cursor}', 1500)`), range(1500));
});
