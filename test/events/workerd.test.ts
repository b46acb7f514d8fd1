import assert from 'node:assert/strict';
import { it } from 'node:test';
import { httpTransport } from 'mcpwright/client';
import { listEvents, subscribe } from 'mcpwright/events';
import { startWorkerd } from '../../examples/frameworks/workerd.js';
import { collect, testClient } from '../support/pair.js';
import { read } from './world.js';

it('serves polls and streams in workerd, and offers no webhooks there', async (t) => {
  const worker = await startWorkerd(new URL('worker.ts', import.meta.url));
  const client = testClient(t, httpTransport(worker.url));
  t.after(worker.stop);
  assert.deepEqual((await collect(listEvents(client)))[0].delivery, ['poll', 'push']);
  for (const mode of ['poll', 'push']) {
    const open = async (name) =>
      read(await subscribe(client, name, {}, { mode, minPollMs: 5, onGap: assert.fail }));
    const [counted, emitted] = [await open('counted'), await open('emitted')];
    await client.callTool('emit');
    assert.deepEqual((await counted.numbers(3)).slice(0, 3), [1, 2, 3]);
    assert.deepEqual(await emitted.numbers(1), [0]);
  }
});
