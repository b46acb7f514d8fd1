import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addEvent } from 'mcpwright/events';
import { z } from 'zod';
import { serve, tokenAuth } from '../support/pair.js';
import { mcpwright } from '../typed-client/support.js';
import { eventServer } from './world.js';

test("list shows a real server's event types, as this caller can have them", async (t) => {
  const { server } = eventServer();
  addEvent(server, { name: 'order.paid', input: z.object({ shop: z.string() }), delivery: ['webhook'] });
  const [open, guarded] = [await serve(t, server), await serve(t, server, { auth: tokenAuth })];
  const [stranger, ada] = await Promise.all([
    mcpwright('list', '--url', open, '--json'),
    mcpwright('list', '--url', guarded, '--header', 'Authorization: Bearer ada'),
  ]);
  assert.deepEqual(
    JSON.parse(stranger.stdout).events.map(({ name, delivery }) => [name, delivery]),
    [['message.posted', ['poll', 'push']]],
  );
  assert.deepEqual(ada.stdout.split('\n').slice(2), [
    'EVENT           ARGUMENTS  DELIVERY             DESCRIPTION',
    'message.posted  channel?   poll, push, webhook  Someone has posted to a channel.',
    'order.paid      shop       webhook',
    '',
  ]);
});
