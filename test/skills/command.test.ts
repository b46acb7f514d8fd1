import assert from 'node:assert/strict';
import { test } from 'node:test';
import { EXTENSION_ID as EVENTS, ListEventsRequest } from 'mcpwright/events';
import { addSkill } from 'mcpwright/skills';
import { serve, testServer } from '../support/pair.js';
import { mcpwright, object } from '../typed-client/support.js';
import { requestsTo } from './support.js';

test('list shows skills and event types, and reads no file', async (t) => {
  const server = testServer();
  const frontmatter = { name: 'refunds', description: 'Two\nlines\x1b[2J' };
  await addSkill(server, { 'SKILL.md': { frontmatter, body: '' }, 'policy.md': '' });
  server.resource({ name: 'note', uri: 'skill://refunds-old/note' }, () => '');
  const inputSchema = object({ shop: { type: 'string' }, over: { type: 'number' } }, ['shop']);
  const events = [
    { name: 'order.paid', description: 'An order was paid.', delivery: ['poll', 'push'], inputSchema },
    { name: 'tick', delivery: ['webhook'] },
  ];
  server.addExtension(EVENTS);
  server.handle(ListEventsRequest, () => ({ events }));
  const requests = requestsTo(server);
  const url = await serve(t, server);

  const [table, json] = await Promise.all([
    mcpwright('list', '--url', url),
    mcpwright('list', '--url', url, '--json'),
  ]);
  assert.deepEqual(table.stdout.split('\n').slice(2), [
    'RESOURCE  URI                       DESCRIPTION',
    'note      skill://refunds-old/note',
    '',
    'SKILL    URI                       DESCRIPTION',
    'refunds  skill://refunds/SKILL.md  Two lines\\u001b[2J',
    '',
    'EVENT       ARGUMENTS    DELIVERY    DESCRIPTION',
    'order.paid  shop, over?  poll, push  An order was paid.',
    'tick                     webhook',
    '',
  ]);
  const listing = JSON.parse(json.stdout);
  assert.deepEqual([listing.events, listing.skills[0].frontmatter], [events, frontmatter]);
  assert.equal(listing.skills[0].resources.length, 2);
  assert.deepEqual(
    requests.filter((request) => request.startsWith('resources/read')),
    [],
  );
});
