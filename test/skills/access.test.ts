import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { RefusalCode } from 'mcpwright';
import { serveHttp } from 'mcpwright/node';
import {
  addSkill,
  addSkills,
  getSkill,
  GetSkillRequest,
  ListSkillsRequest,
  readDirectory,
  ReadResourceDirectoryRequest,
} from 'mcpwright/skills';
import { collect, connect, testServer } from '../support/pair.js';
import { folderOf, skillText, under, urisOf, write } from './support.js';

const filesOf = (name) => ({ 'SKILL.md': skillText(name), 'd/x.md': 'x' });
const as = (t, server, id, ...scopes) => connect(t, server, { auth: { id, scopes } });
const PUBLIC = { ttlMs: 1000, cacheScope: 'public' };

/** Every way to learn something of the skill at `root`. */
const usesOf = (root) => [
  (client) => client.request(GetSkillRequest, { uri: `${root}/SKILL.md` }),
  (client) => client.readResource(`${root}/SKILL.md`),
  (client) => client.readResource(`${root}/d/x.md`),
  (client) => client.readResource(`${root}/SKILL%2Emd`),
  (client) => client.request(ReadResourceDirectoryRequest, { uri: root }),
  (client) => client.request(ReadResourceDirectoryRequest, { uri: `${root}/d` }),
];

test('a skill with scopes stays listed, and is read only with them', async (t) => {
  const server = testServer();
  await addSkill(server, filesOf('a'), { scopes: ['read'], cache: PUBLIC });
  const [without, allowed] = [as(t, server, 'bob'), as(t, server, 'ann', 'read')];
  assert.deepEqual(await urisOf(without), ['skill://a/SKILL.md']);
  for (const use of usesOf('skill://a')) {
    await assert.rejects(use(without), { code: RefusalCode.Forbidden, data: { requiredScopes: ['read'] } });
    const { ttlMs, cacheScope } = await use(allowed);
    assert.deepEqual([ttlMs, cacheScope], [1000, 'private']);
  }
  await assert.rejects(async () => serveHttp(server), /"a" has scopes.*needs the auth option/);
});

test('a hidden skill is answered for exactly as one that does not exist', async (t) => {
  const [server, bare] = [testServer({ cache: PUBLIC, pageSize: 1 }), testServer()];
  for (const each of [server, bare]) await addSkill(each, filesOf('open'), { prefix: 'acme' });
  const visible = (ctx) => ctx.auth.id === 'ann';
  await addSkill(server, filesOf('pay'), { prefix: 'acme/staff', visible, scopes: ['pay'] });
  const [ann, bob, stranger] = [as(t, server, 'ann', 'pay'), as(t, server, 'bob'), as(t, bare, 'bob')];

  const prefix = (client) => collect(readDirectory(client, 'skill://acme/staff'));
  for (const use of [...usesOf('skill://acme/staff/pay'), prefix]) {
    await use(ann);
    const { code, message, data } = await use(stranger).catch((error) => error);
    assert.equal(code, -32602);
    await assert.rejects(use(bob), { code, message, data });
  }
  assert.equal((await urisOf(ann)).length, 2);
  const page = await bob.request(ListSkillsRequest, {});
  assert.deepEqual([page.skills.length, page.nextCursor, page.cacheScope], [1, undefined, 'private']);
  const lists = [bob.resources(), bob.resourceTemplates(), readDirectory(bob, 'skill://acme')];
  for (const list of lists)
    assert.deepEqual(
      (await collect(list)).map(({ name }) => name),
      ['open'],
    );
});

test('a skill that is added to a hidden folder is found only by those who may see it', async (t) => {
  const server = testServer();
  const folder = folderOf(t, under('a', filesOf('a')));
  await addSkills(server, folder, { visible: (ctx) => ctx.locals.user.isStaff });
  server.use((next) => (call) => {
    call.ctx.locals.user = { isStaff: call.ctx.auth.id === 'ann' };
    return next(call);
  });
  const read = (id) => as(t, server, id).readResource('skill://b/d/x.md');
  const { code, message, data } = await read('bob').catch((error) => error);
  write(folder, under('b', filesOf('b')));
  await assert.rejects(read('bob'), { code, message, data });
  assert.deepEqual(await collect(as(t, server, 'bob').resources()), []);
  assert.equal((await read('ann')).contents[0].text, 'x');
});

test('a list that has a hidden skill is private, though its folder is still being added', async (t) => {
  const server = testServer({ cache: PUBLIC });
  await addSkill(server, filesOf('open'));
  const files = Array.from({ length: 20 }, (_, index) => under(`s${index}`, filesOf(`s${index}`)));
  let isAdded = false;
  const adding = addSkills(server, folderOf(t, Object.assign({}, ...files)), { visible: () => true });
  const added = adding.finally(() => (isAdded = true));
  const client = as(t, server, 'ann');
  const scopes = new Set();
  for (let isLast = false; !isLast; await setImmediate()) {
    isLast = isAdded;
    const { skills, cacheScope } = await client.request(ListSkillsRequest, {}, { fresh: true });
    if (skills.length > 1) scopes.add(cacheScope);
  }
  await added;
  assert.deepEqual([...scopes], ['private']);
});

test('an open skill carries the cache hints that it was given', async (t) => {
  const server = testServer({ cache: { ttlMs: 5, cacheScope: 'public' } });
  await addSkill(server, filesOf('a'), { cache: PUBLIC });
  const client = connect(t, server);
  const hintsOf = ({ ttlMs, cacheScope }) => ({ ttlMs, cacheScope });
  for (const use of usesOf('skill://a')) assert.deepEqual(hintsOf(await use(client)), PUBLIC);
  assert.deepEqual(hintsOf(await client.request(ListSkillsRequest, {})), server.cache);
  assert.equal((await getSkill(client, 'skill://a/SKILL.md')).name, 'a');
});
