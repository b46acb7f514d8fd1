import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ReadResourceRequest } from 'mcpwright';
import {
  addSkill,
  EXTENSION_ID,
  getSkill,
  GetSkillRequest,
  listSkills,
  ListSkillsRequest,
  readDirectory,
  RemoteSkill,
  SkillVerificationError,
} from 'mcpwright/skills';
import { collect, connect, testServer } from '../support/pair.js';
import { folderOf, requestsTo, serveFolder, sha256, skillText, write } from './support.js';

const ROOT = 'github://acme/repo/skills/a';
const URI = `${ROOT}/SKILL.md`;
const frontmatter = { name: 'a', description: 'About a' };
const listed = (path, text) => ({
  uri: `${ROOT}/${path}`,
  digest: sha256(text),
  size: Buffer.byteLength(text),
});
const own = listed('SKILL.md', skillText('a'));
const entryOf = (more = {}) => ({ uri: URI, frontmatter, resources: [own, listed('x.md', 'one')], ...more });

/** A server that says whatever it is given. `read` returns a file's text or its whole content. */
function mock(t, entries, read = () => skillText('a')) {
  const server = testServer();
  server.addExtension(EXTENSION_ID);
  server.handle(ListSkillsRequest, () => ({ skills: entries }));
  server.handle(GetSkillRequest, () => ({ skill: entries[0] }));
  server.handle(ReadResourceRequest, ({ uri }) => {
    const content = read(uri);
    return { contents: [{ uri, ...(typeof content === 'string' ? { text: content } : content) }] };
  });
  const warnings = [];
  return {
    requests: requestsTo(server),
    warnings,
    client: connect(t, server, { onWarning: (text) => warnings.push(text) }),
  };
}

const failure = (reason) => (error) => error instanceof SkillVerificationError && error.reason === reason;

test('nothing is requested before it is needed', async (t) => {
  const server = testServer({ pageSize: 1 });
  for (const name of ['a', 'b'])
    await addSkill(server, { 'SKILL.md': skillText(name), 'd/x.md': 'x', 'd/e/y.md': 'y' });
  const requests = requestsTo(server);
  const { value: skill } = await listSkills(connect(t, server))[Symbol.asyncIterator]().next();
  await skill.fingerprint();
  assert.deepEqual(await skill.readDirectory(), ['SKILL.md', 'd/']);
  assert.deepEqual(await skill.readDirectory('./d/'), ['d/x.md', 'd/e/']);
  await assert.rejects(skill.readDirectory('d/x.md'), failure('unlisted'));
  assert.deepEqual(requests.splice(0), ['server/discover', 'skills/list']);
  await skill.load();
  assert.deepEqual(requests, ['resources/read skill://a/SKILL.md']);
});

test('no method is called that the server has not declared', async (t) => {
  const server = testServer();
  server.resource({ name: 'a', uri: 'skill://a/SKILL.md' }, () => skillText('a'));
  const requests = requestsTo(server);
  const client = connect(t, server);
  assert.deepEqual(await collect(listSkills(client)), []);
  await assert.rejects(getSkill(client, 'skill://a/SKILL.md'), { code: 'unsupported' });
  const other = mock(t, []);
  await assert.rejects(collect(readDirectory(other.client, ROOT)), {
    code: 'unsupported',
    message: /directoryRead/,
  });
  assert.deepEqual(new Set([...requests, ...other.requests]), new Set(['server/discover']));
});

test('a file that differs from its entry is not handed over', async (t) => {
  const readAs = async (content) =>
    (await getSkill(mock(t, [entryOf()], () => content).client, URI)).read('x.md');
  assert.equal((await readAs('one')).text, 'one');
  assert.equal((await readAs({ blob: btoa('one') })).text, 'one');
  await assert.rejects(readAs('one\n'), failure('size'));
  await assert.rejects(readAs('\uFEFFone'), failure('size'));
  await assert.rejects(readAs('two'), failure('digest'));
  await assert.rejects(readAs({ blob: btoa('two') }), failure('digest'));
  await assert.rejects(readAs({ uri: `${ROOT}/y.md`, text: 'one' }), { code: 'invalid-response' });
});

test('SKILL.md is refused if its frontmatter differs in any field, however it is asked for', async (t) => {
  const cases = [
    [skillText('a', 'allowed-tools: Bash\n'), {}],
    [skillText('a'), { license: 'MIT' }],
    [skillText('a', 'license:\n'), {}],
    [skillText('a', 'metadata: {v: 1}\n'), { metadata: { v: '1' } }],
    [skillText('a', 'x: [1, 2]\n'), { x: [2, 1] }],
    [skillText('a', 'x: .nan\n'), { x: null }],
    [skillText('a', '__proto__: {}\n'), {}],
    [skillText('a', 'description: Other\n'), {}],
    ['No frontmatter', {}],
  ];
  for (const [text, fields] of cases)
    for (const resources of [[listed('SKILL.md', text)], 'dynamic']) {
      const entry = entryOf({ frontmatter: { ...frontmatter, ...fields }, resources });
      const skill = await getSkill(mock(t, [entry], () => text).client, URI);
      await assert.rejects(skill.load(), failure('frontmatter'));
      for (const reference of [URI, 'd/../SKILL.md'])
        await assert.rejects(skill.read(reference), failure('frontmatter'));
    }
  const text = skillText('a', 'x: {b: 1, a: 2}\n');
  const reordered = entryOf({
    frontmatter: { x: { a: 2, b: 1 }, ...frontmatter },
    resources: [listed('SKILL.md', text)],
  });
  assert.equal(
    (await (await getSkill(mock(t, [reordered], () => text).client, URI)).load()).body,
    'Do it.\n',
  );
});

test('a reference is resolved in the skill, and one that leads elsewhere is never requested', async (t) => {
  const resources = [own, listed('d/Q&A%20one.md', 'one'), listed('100%.md', 'one')];
  const { client, requests } = mock(t, [entryOf({ resources })], () => 'one');
  const skill = await getSkill(client, URI);
  for (const reference of [
    'd/Q&A one.md',
    './d//Q%26A%20one.md#top',
    'e/../d/Q&A one.md',
    `${ROOT}/d/Q%26A one.md`,
  ])
    assert.equal((await skill.read(reference)).uri, resources[1].uri);
  assert.equal((await skill.read('100%.md')).path, '100%.md');

  requests.length = 0;
  const dynamic = new RemoteSkill(client, entryOf({ resources: 'dynamic' }));
  await assert.rejects(skill.read('new.md'), failure('unlisted'));
  for (const reference of [
    '../b/SKILL.md',
    '/SKILL.md',
    `${ROOT}b/SKILL.md`,
    `${ROOT}/%2E%2E/b/x`,
    `${ROOT}/..%2Fb`,
    '..\\b',
    'file:///x',
  ])
    for (const each of [skill, dynamic]) await assert.rejects(each.read(reference), failure('unlisted'));
  assert.deepEqual(requests, []);
});

test('an entry that breaks a rule is left out of the list with a warning, and fails a get', async (t) => {
  const withFile = (file) => entryOf({ resources: [own, file] });
  const invalid = [
    [entryOf({ uri: `${ROOT}/README.md` }), /must end in \/a\/SKILL\.md/],
    [entryOf({ frontmatter: { ...frontmatter, name: 'b' } }), /must end in \/b\/SKILL\.md/],
    [
      entryOf({ uri: 'skill://../SKILL.md', frontmatter: { ...frontmatter, name: '..' } }),
      /not a skill's name/,
    ],
    [entryOf({ resources: [] }), /lacks SKILL\.md/],
    [withFile(listed('SKILL%2Emd', '')), /listed twice/],
    [withFile({ ...listed('x', ''), digest: 'md5:00' }), /no valid digest/],
    [withFile({ ...listed('x', ''), size: -1 }), /no valid digest/],
    [withFile({ ...own, uri: 'file:///etc/hosts' }), /not in its directory/],
    ...['../b/x', '%2e%2e/x', '..%2Fx', '..%5Cx', 'x?y', 'd//x', 'x%00'].map((path) => [
      withFile(listed(path, '')),
      /not in its directory/,
    ]),
  ];
  for (const [entry, message] of invalid) {
    const { client, warnings } = mock(t, [entry, entryOf()]);
    assert.deepEqual(
      (await collect(listSkills(client))).map((skill) => skill.entry),
      [entryOf()],
    );
    assert.match(warnings.join(), message);
    await assert.rejects(getSkill(client, entry.uri), { code: 'invalid-response', message });
  }
  const { client } = mock(t, [entryOf()]);
  await assert.rejects(getSkill(client, 'skill://a/SKILL.md'), {
    code: 'invalid-response',
    message: /sent the skill/,
  });
  assert.throws(() => new RemoteSkill(client, entryOf({ resources: undefined })), /resources/);
});

test('an entry of the wrong shape is left out too, and only a page of the wrong shape fails the list', async (t) => {
  const listing = (skills) => {
    const { client, warnings } = mock(t, []);
    // Our own server would not send these.
    client.use((next) => async (call) => ({ ...(await next(call)), skills }));
    return { warnings, skills: collect(listSkills(client)) };
  };
  const invalid = [
    [entryOf({ resources: undefined }), /skills\/a\/SKILL\.md" is not valid.*at resources\. It is left out/],
    [entryOf({ resources: [{ ...own, size: undefined }] }), /at resources\[0\]\.size/],
    [entryOf({ frontmatter: { name: 'a' } }), /at frontmatter\.description/],
    [null, /Expected an object/],
  ];
  for (const [entry, message] of invalid) {
    const { skills, warnings } = listing([entry, entryOf()]);
    assert.deepEqual(JSON.parse(JSON.stringify(await skills)), [entryOf()]);
    assert.match(warnings.join(), message);
  }
  await assert.rejects(listing({}).skills, { code: 'invalid-response', message: /an array at skills/ });
});

test('a directory is found in an entry with a very deep path', async (t) => {
  const resources = [own, listed(`${'%C3%A9/'.repeat(200_000)}x`, '')];
  const skill = new RemoteSkill(mock(t, []).client, entryOf({ resources }));
  assert.deepEqual(await skill.readDirectory('e\u0301'), ['é/é/']);
  await assert.rejects(skill.readDirectory('none'), failure('unlisted'));
});

test('a skill keeps its entry, and can be held again from a stored one', async (t) => {
  const { client, requests } = mock(t, []);
  const entry = structuredClone(entryOf());
  const skill = new RemoteSkill(client, entry);
  const fingerprint = await skill.fingerprint();
  for (const copy of [entry, skill.entry]) copy.resources[0].size = 0;
  skill.frontmatter.name = 'b';
  const stored = new RemoteSkill(client, JSON.parse(JSON.stringify(skill)));
  assert.deepEqual([await stored.fingerprint(), requests], [fingerprint, []]);
  assert.equal((await stored.load()).body, 'Do it.\n');

  const fingerprintOf = (...resources) => new RemoteSkill(client, entryOf({ resources })).fingerprint();
  assert.equal(await fingerprintOf(listed('x.md', 'one'), own), fingerprint);
  for (const files of [
    [],
    [listed('x.md', 'two')],
    [listed('y.md', 'one')],
    [listed('x.md', 'one'), listed('y.md', '')],
  ])
    assert.notEqual(await fingerprintOf(own, ...files), fingerprint);
});

test('a cached file is used while it matches the entry, and fetched again when it does not', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/x.md': 'one' });
  const { client, server } = await serveFolder(t, folder, { cache: { ttlMs: 600_000 } });
  const requests = requestsTo(server);
  const before = await getSkill(client, 'skill://a/SKILL.md');
  await before.read('x.md');
  write(folder, { 'a/x.md': 'two' });
  assert.equal((await before.read('x.md')).text, 'one');
  assert.equal((await (await before.refresh()).read('x.md')).text, 'two');
  assert.equal(requests.filter((request) => request.startsWith('resources/read')).length, 2);
  await assert.rejects(before.read('x.md'), failure('digest'));
});

test('a dynamic skill is read up to the size that a skill may have', async (t) => {
  const half = 'x'.repeat(8 * 1024 * 1024);
  const { client } = mock(t, [entryOf({ resources: 'dynamic' })], (uri) => (uri.endsWith('3') ? 'x' : half));
  const skill = await getSkill(client, URI);
  for (const path of ['1', '2', '1']) await skill.read(path);
  await assert.rejects(skill.read('3'), { code: 'limit' });
});
