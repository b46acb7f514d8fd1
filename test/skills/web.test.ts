import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { httpTransport } from 'mcpwright/client';
import { toNodeHandler } from 'mcpwright/node';
import { addSkill, listSkills } from 'mcpwright/skills';
import { startWorkerd } from '../../examples/frameworks/workerd.js';
import { chromiumSkip, openPage } from '../support/chromium.js';
import { collect, testClient, testServer } from '../support/pair.js';
import { AWKWARD } from './support.js';

const { outputFiles, metafile } = await build({
  entryPoints: [fileURLToPath(new URL('page.ts', import.meta.url))],
  bundle: true,
  format: 'esm',
  platform: 'browser',
  metafile: true,
  write: false,
});

test("a client's bundle holds nothing of a server", () => {
  const [{ inputs }] = Object.values(metafile.outputs);
  const bundled = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  assert.ok(bundled.some((file) => file.includes('skills/client/')));
  assert.deepEqual(
    bundled.filter((file) => file.includes('/server/')),
    [],
  );
});

test('a page in Chromium lists, reads and verifies', { skip: chromiumSkip }, async (t) => {
  const server = testServer();
  await addSkill(server, AWKWARD);
  const mcp = toNodeHandler(server);
  const site = createServer((request, response) => {
    if (request.url === '/mcp') return mcp(request, response);
    if (request.url === '/page.js')
      return response.writeHead(200, { 'content-type': 'text/javascript' }).end(outputFiles[0].text);
    response
      .writeHead(200, { 'content-type': 'text/html' })
      .end('<script type="module" src="/page.js"></script>');
  }).listen(0, '127.0.0.1');
  await once(site, 'listening');
  t.after(() => mcp.close().then(() => site.close().closeAllConnections()));
  const page = await openPage(t);
  await page.goto(`http://127.0.0.1:${site.address().port}`);
  const expected = Object.entries(AWKWARD).map(([path, content]) => [path, [...Buffer.from(content)]]);
  assert.deepEqual(await page.evaluate('readSkills()'), Object.fromEntries(expected));
});

test('workerd serves a skill from memory, and says that it has no folders', async (t) => {
  const worker = await startWorkerd(new URL('worker.ts', import.meta.url));
  t.after(worker.stop);
  const client = testClient(t, httpTransport(worker.url));
  const lists = await Promise.all(Array.from({ length: 5 }, () => collect(listSkills(client))));
  for (const [skill] of lists) {
    assert.match((await skill.load()).body, /no file system.*addSkill/);
    assert.deepEqual([...(await skill.read('logo.png')).bytes], [0, 255]);
  }
  assert.equal(worker.log(), '');
});
