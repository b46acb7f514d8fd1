import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addSkill, addSkills, getSkill, listSkills } from 'mcpwright/skills';
import { collect, connect, testServer } from '../support/pair.js';
import { AWKWARD, folderOf, serveFolder, skillText, under, urisOf } from './support.js';

const A = 'skill://a/SKILL.md';
const frontmatter = { name: 'a', description: 'About a' };

test('a skill in memory is served as the same files in a folder are', async (t) => {
  const files = { ...AWKWARD, 'more/inner/SKILL.md': skillText('inner'), 'more/inner/x.md': 'x' };
  const server = testServer();
  await addSkill(server, files);
  const fingerprints = async (client) =>
    Promise.all((await collect(listSkills(client))).map((skill) => skill.fingerprint()));
  const inMemory = await fingerprints(connect(t, server));
  assert.equal(inMemory.length, 2);
  assert.deepEqual(
    inMemory,
    await fingerprints((await serveFolder(t, folderOf(t, under('forms', files)))).client),
  );
});

test('bytes that the caller changes later are served as they were added', async (t) => {
  const [server, bytes] = [testServer(), Buffer.from('one')];
  await addSkill(server, { 'SKILL.md': skillText('a'), x: bytes });
  bytes.write('two');
  assert.equal((await (await getSkill(connect(t, server), A)).read('x')).text, 'one');
});

test('a function makes its file once for each read, and makes the skill dynamic', async (t) => {
  const server = testServer();
  let reads = 0;
  await addSkill(server, {
    'SKILL.md': { frontmatter, body: (ctx) => `Hello, ${ctx.auth.id}` },
    'data/count.txt': async () => String(++reads),
    'data/none.txt': () => void reads++,
    'fixed.md': 'Fixed',
  });
  const skill = await getSkill(connect(t, server, { auth: { id: 'ann', scopes: [] } }), A);
  assert.deepEqual(
    [skill.entry.resources, skill.files, await skill.fingerprint(), reads],
    ['dynamic', undefined, undefined, 0],
  );
  assert.equal((await skill.load()).body, 'Hello, ann');
  assert.deepEqual(await skill.readDirectory(), ['SKILL.md', 'data/', 'fixed.md']);
  assert.deepEqual(await skill.readDirectory('data/'), ['data/count.txt', 'data/none.txt']);
  assert.equal((await skill.read('data/count.txt')).text, '1');
  await assert.rejects(skill.read('data/none.txt'), { code: -32602 });
  assert.equal((await skill.read('data/count.txt')).text, '3');
});

test('a reference to a file of a dynamic skill may be its path, or the target of a link', async (t) => {
  const server = testServer();
  await addSkill(server, { 'SKILL.md': skillText('a'), 'my forms/w 9.md': () => 'W', 'no #1.md': 'One' });
  const skill = await getSkill(connect(t, server), A);
  for (const reference of ['my forms/w 9.md', 'my%20forms/w%209.md', 'my forms/w 9.md#top'])
    assert.equal((await skill.read(reference)).path, 'my forms/w 9.md');
  assert.equal((await skill.read('no #1.md')).text, 'One');
  assert.deepEqual(await skill.readDirectory('my%20forms/'), ['my forms/w 9.md']);
  await assert.rejects(skill.read('none.md#top'), { code: -32602 });
});

test('files that cannot make a skill are refused', async () => {
  const refused = (files, message) => assert.rejects(addSkill(testServer(), files), message);
  const base = { 'SKILL.md': skillText('a') };
  await refused({ 'skill.md': skillText('a') }, /must include SKILL\.md/);
  await refused({ 'SKILL.md': () => skillText('a') }, /as \{ frontmatter, body \}/);
  await refused({ 'SKILL.md': { frontmatter } }, /body of "SKILL\.md" must be a string/);
  for (const path of ['.env', 'a/.git/x', '../x', '/x', 'a//b', 'a\\b', 'a/', '\ud800'])
    await refused({ ...base, [path]: '' }, /must be a path such as/);
  await refused({ ...base, d: '', 'd/x': '' }, /"d" is also/);
  await refused({ ...base, é: '', 'e\u0301': '' }, /"é" is also/);
  await refused({ ...base, x: Promise.resolve('') }, /"x" must be a string or a Uint8Array/);
  await refused({ ...base, x: new Uint8Array(16 * 1024 * 1024) }, /16777216 bytes/);
  await refused({ ...base, ...Array(512).fill('') }, /512 files/);
  await assert.rejects(addSkill(testServer(), base, { scope: 'read' }), /Write "scopes"/);
});

test('skills from several calls share the list, and none may overlap another', async (t) => {
  const server = testServer();
  const add = (name, prefix, body) => addSkill(server, { 'SKILL.md': skillText(name, '', body) }, { prefix });
  const first = await add('a');
  await addSkills(server, folderOf(t, { 'a/SKILL.md': skillText('a') }), { prefix: 'team' });
  await assert.rejects(add('a'), /skill:\/\/a overlaps the skill at skill:\/\/a\./);
  await assert.rejects(add('b', 'a'), /skill:\/\/a\/b overlaps the skill at skill:\/\/a\./);
  await assert.rejects(add('team'), /skill:\/\/team overlaps the skill at skill:\/\/team\/a\./);
  server.resource({ name: 'other', uriTemplate: 'skill://other/{id}' }, ({ id }) => id);
  const client = connect(t, server);
  assert.deepEqual(await urisOf(client), [A, 'skill://team/a/SKILL.md']);
  assert.equal((await client.readResource('skill://other/7')).contents[0].text, '7');

  first.remove();
  await add('a', '', 'Second');
  first.remove();
  assert.equal((await (await getSkill(client, A)).load()).body, 'Second');
});
