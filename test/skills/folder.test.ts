import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, statSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import {
  addSkills,
  EXTENSION_ID,
  getSkill,
  listSkills,
  ListSkillsRequest,
  readDirectory,
} from 'mcpwright/skills';
import { collect, connect, CONNECTIONS, testServer, until } from '../support/pair.js';
import {
  AWKWARD,
  folderOf,
  reportsOf,
  serveFolder,
  sha256,
  skillText,
  under,
  urisOf,
  write,
} from './support.js';

const NOT_FOUND = { code: -32602 };
const A = 'skill://a/SKILL.md';

for (const [kind, open] of Object.entries(CONNECTIONS))
  test(`every file arrives byte for byte, on ${kind}`, async (t) => {
    const server = testServer();
    await addSkills(server, folderOf(t, under('équipe 1/forms', AWKWARD)));
    const client = await open(t, server);
    const [skill, ...others] = await collect(listSkills(client));
    assert.deepEqual([skill.uri, others], ['skill://%C3%A9quipe%201/forms/SKILL.md', []]);
    assert.deepEqual(skill.frontmatter, {
      name: 'forms',
      description: 'About forms',
      metadata: { owner: 'Zoë' },
    });
    assert.deepEqual([...skill.files].sort(), Object.keys(AWKWARD).sort());
    for (const [path, content] of Object.entries(AWKWARD)) {
      const { uri, bytes } = await skill.read(path);
      assert.deepEqual(Buffer.from(bytes), Buffer.from(content));
      const listed = skill.entry.resources.find((file) => file.uri === uri);
      assert.deepEqual(listed, { uri, digest: sha256(content), size: Buffer.byteLength(content) });
    }
    assert.equal((await skill.load()).body, 'Do it.\r\n');
    const { text, mimeType } = await skill.read('assets/logo.png');
    assert.deepEqual([text, mimeType], [undefined, 'image/png']);
    assert.equal((await skill.read('日本語.md')).text, 'はい');
    assert.equal((await getSkill(client, 'skill://équipe 1/forms/SKILL.md')).uri, skill.uri);
    assert.deepEqual(server.errors, []);
  });

test('the server declares the extension and resources, and lists SKILL.md as a resource', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/notes.md': '', 'README.md': 'No skill.' });
  const { client, added } = await serveFolder(t, pathToFileURL(folder));
  const { capabilities } = await client.discover();
  assert.deepEqual(capabilities.extensions, { [EXTENSION_ID]: { directoryRead: true } });
  assert.ok(capabilities.resources);
  assert.deepEqual(await collect(client.resources()), [
    { uri: A, name: 'a', description: 'About a', mimeType: 'text/markdown' },
  ]);
  for (const uri of ['skill://b/SKILL.md', 'skill://a', 'skill://a/notes.md', 'file:///a/SKILL.md', ''])
    await assert.rejects(getSkill(client, uri), NOT_FOUND);
  await assert.rejects(getSkill(client, `skill://${'a/'.repeat(5000)}SKILL.md`), /maxUriLength/);
  await assert.rejects(client.readResource('skill://README.md'), NOT_FOUND);

  added.remove();
  assert.deepEqual([await urisOf(client), await collect(client.resources())], [[], []]);
  await assert.rejects(client.readResource('skill://a/notes.md'), NOT_FOUND);
});

test('the folder may be one skill, and may have a prefix', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a') });
  const { client } = await serveFolder(t, join(folder, 'a/'), { prefix: 'acme/billing' });
  assert.deepEqual(await urisOf(client), ['skill://acme/billing/a/SKILL.md']);
  await assert.rejects(addSkills(testServer(), folder, { prefix: 'skill://acme' }), /must be a path/);
});

test('a name that macOS decomposed is found by the link that an author typed', async (t) => {
  const { client } = await serveFolder(
    t,
    folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/cafe\u0301.md': 'Noir' }),
  );
  const skill = await getSkill(client, A);
  assert.deepEqual(skill.files, ['SKILL.md', 'café.md']);
  for (const link of ['café.md', 'cafe\u0301.md', 'caf%C3%A9.md#top'])
    assert.equal((await skill.read(link)).text, 'Noir');
});

test('a nested skill is listed, and its files are also those of the skill around it', async (t) => {
  const files = { 'a/SKILL.md': skillText('a'), 'a/b/SKILL.md': skillText('b'), 'a/b/x.md': 'x' };
  const { client, server } = await serveFolder(
    t,
    folderOf(t, { ...files, 'a/template/SKILL.md': '{{fill}}' }),
  );
  const [outer, inner, ...others] = await collect(listSkills(client));
  assert.deepEqual([outer.uri, inner.uri, others], [A, 'skill://a/b/SKILL.md', []]);
  assert.deepEqual(outer.files, ['SKILL.md', 'b/SKILL.md', 'b/x.md', 'template/SKILL.md']);
  assert.equal((await inner.read('x.md')).text, 'x');
  assert.equal((await outer.read('template/SKILL.md')).text, '{{fill}}');
  assert.equal((await outer.read('b/SKILL.md')).body, undefined);
  assert.match(
    reportsOf(server).join('\n'),
    /^skill:\/\/a\/template is not served as a skill.*SKILL\.md:1: [^\n]*$/,
  );
});

test('every level is a directory, which is read in pages', async (t) => {
  const folder = folderOf(t, {
    'x/a/SKILL.md': skillText('a'),
    'x/a/t/1.md': '1',
    'x/a/t/2.bin': '22',
    'x/a/t/u/3': '',
  });
  mkdirSync(join(folder, 'x/a/empty'));
  const { client } = await serveFolder(t, folder, { prefix: 'acme' }, { pageSize: 2 });
  const read = (path) => collect(readDirectory(client, `skill://${path}`));
  const directory = (path) => ({
    uri: `skill://${path}`,
    name: path.split('/').at(-1),
    mimeType: 'inode/directory',
  });
  assert.deepEqual(await read('acme'), [directory('acme/x')]);
  assert.deepEqual(await read('acme/x'), [directory('acme/x/a')]);
  const size = skillText('a').length;
  assert.deepEqual(await read('acme/x/a'), [
    { uri: 'skill://acme/x/a/SKILL.md', name: 'a', description: 'About a', mimeType: 'text/markdown', size },
    directory('acme/x/a/empty'),
    directory('acme/x/a/t'),
  ]);
  assert.deepEqual(await read('acme/x/a/t'), [
    { uri: 'skill://acme/x/a/t/1.md', name: '1.md', mimeType: 'text/markdown', size: 1 },
    { uri: 'skill://acme/x/a/t/2.bin', name: '2.bin', size: 2 },
    directory('acme/x/a/t/u'),
  ]);
  assert.deepEqual(await read('acme/x/a/empty'), []);
  for (const path of ['', 'other', 'acme/x/a/SKILL.md', 'acme/x/a/none', 'acme/x/a/t/', 'acme/x/a/..'])
    await assert.rejects(read(path), NOT_FOUND);
});

test('a cursor skips and repeats nothing when the folder changes, and works on another replica', async (t) => {
  const names = ['b', 'c', 'd', 'e', 'f'];
  const folder = folderOf(t, Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillText(name)])));
  const first = await serveFolder(t, folder, {}, { pageSize: 2 });
  const { skills, nextCursor: cursor } = await first.client.request(ListSkillsRequest, {});
  rmSync(join(folder, 'b'), { recursive: true });
  const second = await serveFolder(t, folder, {}, { pageSize: 2 });
  write(folder, { 'f/SKILL.md': skillText('f', '', 'New') });
  const rest = await collect(second.client.paginate(ListSkillsRequest, { cursor }));
  assert.deepEqual(
    [...skills, ...rest].map(({ frontmatter }) => frontmatter.name),
    names,
  );
  assert.equal(rest.at(-1).resources[0].digest, sha256(skillText('f', '', 'New')));
  await assert.rejects(first.client.request(ListSkillsRequest, { cursor: 'made up' }), NOT_FOUND);
});

test('dotfiles, and links that lead to them or out of the folder, are not served', async (t) => {
  const folder = folderOf(t, {
    'a/SKILL.md': skillText('a'),
    'a/.env': 'secret',
    'a/.git/config': 'secret',
    '.draft/SKILL.md': 'secret',
    'shared/terms.md': 'Terms',
    '../outside/SKILL.md': skillText('outside'),
    '../my skills é 2/key': 'secret',
    'a/back\\slash': '',
  });
  const links = {
    'a/env': '.env',
    'a/git': '.git',
    'a/out': '../../outside',
    'a/key': '../../my skills é 2/key',
    'a/up': '..',
    'a/self': '.',
    'a/loop': 'loop',
    'a/dangling': 'nothing',
    outside: '../outside',
  };
  for (const [path, target] of Object.entries({
    ...links,
    'a/terms.md': '../shared/terms.md',
    'a/lib': '../shared',
  }))
    symlinkSync(target, join(folder, path));
  execFileSync('mkfifo', [join(folder, 'a/pipe')]);
  const { client, server } = await serveFolder(t, folder);

  assert.deepEqual(await urisOf(client), [A]);
  const skill = await getSkill(client, A);
  assert.deepEqual(skill.files, ['SKILL.md', 'terms.md', 'lib/terms.md']);
  assert.equal((await skill.read('lib/terms.md')).text, 'Terms');
  const children = await collect(readDirectory(client, 'skill://a'));
  assert.deepEqual(
    children.map(({ name }) => name),
    ['a', 'lib', 'terms.md'],
  );
  const paths = [
    '.env',
    '%2Eenv',
    '.git/config',
    'env',
    'git/config',
    'out/SKILL.md',
    'key',
    'pipe',
    'up/a/SKILL.md',
  ];
  for (const path of [...paths, '../shared/terms.md', '..%2F..%2Foutside%2FSKILL.md', `${folder}/a/.env`])
    await assert.rejects(client.readResource(`skill://a/${path}`), NOT_FOUND);
  for (const path of ['.git', 'git', 'out'])
    await assert.rejects(collect(readDirectory(client, `skill://a/${path}`)), NOT_FOUND);

  const leftOut = reportsOf(server).map(
    (message) => message.slice(folder.length + 1).split(' is left out')[0],
  );
  assert.deepEqual(leftOut.sort(), [...Object.keys(links), 'a/pipe', 'a/back\\slash'].sort());
});

test('a file, a directory or a skill that becomes a link to the outside is no longer served', async (t) => {
  for (const swapped of ['a/d/x.md', 'a/d', 'a']) {
    const files = { 'a/SKILL.md': skillText('a'), 'a/d/x.md': 'Same bytes' };
    const folder = folderOf(t, { ...files, ...under('../outside', files) });
    const { client } = await serveFolder(t, folder);
    rmSync(join(folder, swapped), { recursive: true });
    symlinkSync(join(folder, '../outside', swapped), join(folder, swapped));
    await assert.rejects(client.readResource('skill://a/d/x.md'), NOT_FOUND);
  }
});

test('the folder itself may be a link, which a deployment moves', async (t) => {
  const folder = folderOf(t, {
    '.v1/a/SKILL.md': skillText('a', '', '1'),
    '.v2/a/SKILL.md': skillText('a', '', '2'),
  });
  symlinkSync('.v1', join(folder, 'current'));
  const { client } = await serveFolder(t, join(folder, 'current'));
  symlinkSync('.v2', join(folder, 'next'));
  renameSync(join(folder, 'next'), join(folder, 'current'));
  assert.equal((await (await getSkill(client, A)).load()).body, '2');
});

/** Writes a version of a volume and makes it the current one, as Kubernetes does for a ConfigMap. */
function project(volume, version, files) {
  const name = `..2026_01_02_03_04_05.${version}`;
  write(volume, under(name, files));
  symlinkSync(name, join(volume, '..data_tmp'));
  renameSync(join(volume, '..data_tmp'), join(volume, '..data'));
  const tops = new Set(Object.keys(files).map((path) => path.split('/')[0]));
  if (version === 1) for (const top of tops) symlinkSync(`..data/${top}`, join(volume, top));
  rmSync(join(volume, `..2026_01_02_03_04_05.${version - 1}`), { recursive: true, force: true });
}

for (const mounted of ['the folder', 'one skill'])
  test(`${mounted} may be a Kubernetes volume, whose dotfiles stay hidden`, async (t) => {
    const folder = folderOf(t, {});
    const update = (version) => {
      const files = { 'SKILL.md': skillText('a'), 'd/x.md': `${version}`, '.env': 'secret' };
      if (mounted === 'one skill') project(join(folder, 'a'), version, files);
      else project(folder, version, under('a', files));
    };
    update(1);
    const { client, server } = await serveFolder(t, folder);
    assert.deepEqual(await urisOf(client), [A]);
    update(2);
    assert.equal((await client.readResource('skill://a/d/x.md')).contents[0].text, '2');
    assert.deepEqual(server.errors, []);
    symlinkSync('.env', join(folder, 'a/env'));
    assert.deepEqual((await getSkill(client, A)).files, ['SKILL.md', 'd/x.md']);
    for (const path of ['.env', 'env', '..data/SKILL.md', '..2026_01_02_03_04_05.2/SKILL.md'])
      await assert.rejects(client.readResource(`skill://a/${path}`), NOT_FOUND);
  });

test('what systems, editors and package managers leave in a folder changes nothing', async (t) => {
  const clean = { 'a/SKILL.md': skillText('a'), 'a/d/x.md': 'x' };
  const litter = [
    ...['.DS_Store', '__MACOSX/d/._x.md', 'Icon\r', 'd/Thumbs.db', 'Desktop.ini', 'd/~$form.docx'],
    ...['SKILL.md~', 'SKILL.md:Zone.Identifier', 'd/__pycache__/x.pyc'],
    ...Array.from({ length: 512 }, (_, index) => `d/node_modules/p/${index}.js`),
  ];
  const littered = {
    ...clean,
    ...Object.fromEntries(litter.map((path) => [`a/${path}`, ''])),
    'node_modules/p/theirs/SKILL.md': skillText('theirs'),
    'node_modules/p/invalid/SKILL.md': '',
  };
  const seen = async (files) => {
    const { client, server } = await serveFolder(t, folderOf(t, files));
    await assert.rejects(client.readResource('skill://a/d/Thumbs.db'), NOT_FOUND);
    const skills = (await collect(listSkills(client))).map(({ entry }) => entry);
    return [skills, await collect(readDirectory(client, 'skill://a')), server.errors];
  };
  assert.deepEqual(await seen(littered), await seen(clean));
});

test('links that multiply the ways to a directory are followed only so far', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a') });
  for (let level = 0; level <= 24; level++) mkdirSync(join(folder, `a/${level}`));
  for (let level = 0; level < 24; level++)
    for (const name of ['left', 'right']) symlinkSync(`../${level + 1}`, join(folder, `a/${level}/${name}`));
  const { client, server } = await serveFolder(t, folder);
  assert.deepEqual(await urisOf(client), [A]);
  assert.match(reportsOf(server)[0], /a.0.left.left.left.left is left out.*3 other links/);
});

for (const age of ['just written', 'old'])
  test(`a file that is ${age} gets a new digest, though its size and its time stay`, async (t) => {
    const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/x.md': 'one' });
    const file = join(folder, 'a/x.md');
    utimesSync(file, 1, 1);
    const { now } = Date;
    if (age === 'old') t.mock.method(Date, 'now', () => now() + 60_000);
    const { client } = await serveFolder(t, folder);
    const before = await getSkill(client, A);
    const { ctimeMs } = statSync(file);
    await until(() => {
      write(folder, { 'a/x.md': 'two' });
      utimesSync(file, 1, 1);
      return age !== 'old' || statSync(file).ctimeMs !== ctimeMs;
    });

    const after = await before.refresh();
    assert.equal(after.entry.resources[1].digest, sha256('two'));
    assert.notEqual(await after.fingerprint(), await before.fingerprint());
    await assert.rejects(before.read('x.md'), { name: 'SkillVerificationError', reason: 'digest' });
    assert.equal((await after.read('x.md')).text, 'two');
  });

test('files and skills come and go while the server runs', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/old.md': 'old', 'a/same.md': 'one' });
  const { client, server } = await serveFolder(t, folder);
  let changes = 0;
  await client.listen({ resourcesListChanged: true }, { onListChanged: () => changes++ });
  const textAt = async (uri) => (await client.readResource(uri)).contents[0].text;

  write(folder, { 'a/new.md': 'new', 'b/SKILL.md': skillText('b'), 'c/SKILL.md': skillText('c') });
  assert.equal(await textAt('skill://a/new.md'), 'new');
  write(folder, { 'a/same.md': 'three' });
  assert.equal(await textAt('skill://a/same.md'), 'three');
  rmSync(join(folder, 'a/old.md'));
  await assert.rejects(textAt('skill://a/old.md'), NOT_FOUND);
  assert.equal((await getSkill(client, 'skill://b/SKILL.md')).name, 'b');
  await until(() => changes > 0);

  rmSync(join(folder, 'b'), { recursive: true });
  write(folder, { 'a/SKILL.md': skillText('a').replace('About', 'All about') });
  assert.deepEqual(await urisOf(client), [A, 'skill://c/SKILL.md']);
  const resources = await collect(client.resources());
  assert.deepEqual(resources.map(({ description }) => description).sort(), ['About c', 'All about a']);
  assert.deepEqual(server.errors, []);
});

test('a new skill is there for whichever request a replica gets first', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a') });
  const namesOf = async (list) => (await collect(list)).map(({ name }) => name).join();
  const textOf = async (read) => (await read).contents[0].text;
  const { nextCursor: cursor } = await (
    await serveFolder(
      t,
      folderOf(t, { 'a/SKILL.md': skillText('a'), 'b/SKILL.md': skillText('b') }),
      {},
      { pageSize: 1 },
    )
  ).client.request(ListSkillsRequest, {});
  const uses = [
    [(client) => textOf(client.readResource('skill://b/SKILL.md')), skillText('b')],
    [(client) => textOf(client.readResource('skill://b/x.md')), 'x'],
    [(client) => namesOf(client.resources()), 'a,b'],
    [(client) => namesOf(client.resourceTemplates()), 'a,b'],
    [async (client) => (await client.request(ListSkillsRequest, { cursor })).skills.length, 1],
  ];
  const replicas = await Promise.all(uses.map(() => serveFolder(t, folder)));
  write(folder, { 'b/SKILL.md': skillText('b'), 'b/x.md': 'x' });
  const { now } = Date;
  t.mock.method(Date, 'now', () => now() + 60_000);
  const found = uses.map(([use], index) => use(replicas[index].client).catch(String));
  assert.deepEqual(
    await Promise.all(found),
    uses.map(([, expected]) => expected),
  );
});

test('the files of a nested skill that has just turned invalid are still those of the skill around it', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/b/SKILL.md': skillText('b') });
  const { client } = await serveFolder(t, folder);
  write(folder, { 'a/b/SKILL.md': '{{fill}}' });
  assert.equal((await (await getSkill(client, A)).read('b/SKILL.md')).text, '{{fill}}');
});

test('a skill that turns invalid is withdrawn and reported once, and returns when it is mended', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'b/SKILL.md': skillText('b') });
  const { client, server } = await serveFolder(t, folder);
  write(folder, { 'a/SKILL.md': skillText('a', 'license: [\n') });
  await assert.rejects(client.readResource(A), NOT_FOUND);
  assert.deepEqual(await urisOf(client), ['skill://b/SKILL.md']);
  await assert.rejects(getSkill(client, A), { code: -32602, message: `Unknown skill "${A}".` });
  assert.match(reportsOf(server).join('\n'), /^[^\n]*a.SKILL\.md:4: This is not valid YAML[^\n]*$/);
  write(folder, { 'a/SKILL.md': skillText('a') });
  assert.equal((await urisOf(client)).length, 2);

  renameSync(folder, `${folder}.away`);
  assert.deepEqual([await urisOf(client), await urisOf(client), server.errors.length], [[], [], 2]);
  renameSync(`${folder}.away`, folder);
  assert.equal((await urisOf(client)).length, 2);
});

test('while a file is rewritten, every read gives a whole version that an entry names, or is refused', async (t) => {
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/x.md': 'version 0' });
  const { client, server } = await serveFolder(t, folder);
  const reads = [];
  for (let version = 1; version <= 30; version++) {
    const skill = await getSkill(client, A);
    assert.equal(skill.entry.resources[1].digest, sha256(`version ${version - 1}`));
    const read = skill.read('x.md');
    reads.push(
      read.then(
        ({ text }) => text === `version ${version - 1}`,
        (error) => Boolean(error.reason) || error.code === -31503,
      ),
    );
    if (version % 2) await read;
    write(folder, { '.next': `version ${version}` });
    renameSync(join(folder, '.next'), join(folder, 'a/x.md'));
  }
  assert.deepEqual([new Set(await Promise.all(reads)), server.errors], [new Set([true]), []]);
});

test('a skill may reach both limits, and pass neither', async (t) => {
  const small = Object.fromEntries(
    Array.from({ length: 510 }, (_, index) => [`a/d${index % 7}/${index}`, '']),
  );
  const folder = folderOf(t, { 'a/SKILL.md': skillText('a'), 'a/large': '', ...small });
  const size = 16 * 1024 * 1024 - skillText('a').length;
  truncateSync(join(folder, 'a/large'), size);
  const skill = await getSkill((await serveFolder(t, folder)).client, A);
  assert.deepEqual([skill.files.length, (await skill.read('large')).bytes.length], [512, size]);

  truncateSync(join(folder, 'a/large'), size + 1);
  await assert.rejects(addSkills(testServer(), folder), /é.a: A skill may have 16777216 bytes/);
  write(folder, { 'a/large': '', 'a/more': '' });
  await assert.rejects(addSkills(testServer(), folder), /é.a: A skill may have 512 files/);
});

test('a folder with invalid skills, or with none, adds nothing and says why', async (t) => {
  const server = testServer();
  const files = { 'a/SKILL.md': skillText('a'), 'b/SKILL.md': 'Hello', 'c/SKILL.md': skillText('d') };
  const folder = folderOf(t, files);
  await assert.rejects(
    addSkills(server, folder),
    /b.SKILL\.md:1: .*\n.*c.SKILL\.md:2: The name "d" must be that of its folder, "c"/,
  );
  await assert.rejects(addSkills(server, join(folder, 'nowhere')), /nowhere cannot be added.*no such file/);
  await assert.rejects(addSkills(server, join(folder, 'a/SKILL.md')), /not a directory/);
  await assert.rejects(
    addSkills(server, folderOf(t, { 'a/skill.md': skillText('a') })),
    /holds no SKILL\.md/,
  );
  assert.match(reportsOf(server).join(), /a.skill\.md is left out.*must be exactly SKILL\.md/);
  assert.equal(server.hasExtension(EXTENSION_ID), false);
  assert.deepEqual(await collect(connect(t, server).resources()), []);
});
