import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { PROTOCOL_VERSION } from 'mcpwright';
import * as bridge from 'mcpwright/bridge';
import * as node from 'mcpwright/node';
import { getSkill, listSkills, readDirectory } from 'mcpwright/skills';
import { AWKWARD, folderOf, skillText, under, write } from '../skills/support.js';
import { collect, testClient } from '../support/pair.js';
import { DAILY, NOTES } from './peers/skills-shapes.js';
import { peer, startHttp } from './processes.js';

const FILES = { ...AWKWARD, 'inner/SKILL.md': skillText('inner') };
const FORMS = 'skill://acme/forms/SKILL.md';
const INNER = 'skill://acme/forms/inner/SKILL.md';
const UNKNOWN = { code: -32602 };

async function urlOf(t, program) {
  const { url, stop } = await startHttp(program);
  t.after(stop);
  return url;
}

async function readsTheCatalog(client) {
  const [forms, inner, ...others] = await collect(listSkills(client));
  assert.deepEqual([forms.uri, inner.uri, others], [FORMS, INNER, []]);
  assert.deepEqual([...forms.files].sort(), Object.keys(FILES).sort());
  for (const [path, content] of Object.entries(FILES))
    assert.deepEqual(Buffer.from((await forms.read(path)).bytes), Buffer.from(content));
  assert.equal((await inner.load()).body, 'Do it.\n');
  assert.equal(await (await forms.refresh()).fingerprint(), await forms.fingerprint());
  assert.equal((await collect(readDirectory(client, 'skill://acme/forms'))).length, 7);
  await assert.rejects(getSkill(client, 'skill://acme/none/SKILL.md'), UNKNOWN);
}

for (const era of ['present', 'older'])
  for (const kind of ['stdio', 'http']) {
    test(`the official client reads our skills on ${kind}, in the ${era} revision`, async (t) => {
      const folder = folderOf(t, under('forms', FILES));
      const program = peer('skills-ours', kind, era, folder);
      const versionNegotiation = era === 'older' ? undefined : { mode: { pin: PROTOCOL_VERSION } };
      const client = new Client({ name: 'guest', version: '1.0.0' }, { versionNegotiation });
      t.after(() => client.close());
      await client.connect(
        kind === 'stdio'
          ? new StdioClientTransport(program)
          : new StreamableHTTPClientTransport(new URL(await urlOf(t, program))),
      );
      assert.equal(client.getNegotiatedProtocolVersion() === PROTOCOL_VERSION, era === 'present');
      const official = new SkillsClient(client);

      const { skills } = await official.list();
      const [forms, inner, daily, notes] = skills;
      assert.deepEqual([forms.uri, inner.uri, daily.frontmatter, skills.length], [FORMS, INNER, DAILY, 4]);
      for (const [path, content] of Object.entries(FILES)) {
        const { bytes, verified } = await official.read(
          forms,
          path.split('/').map(encodeURIComponent).join('/'),
        );
        assert.deepEqual([Buffer.from(bytes), verified], [Buffer.from(content), true]);
      }
      assert.deepEqual((await official.read(notes)).frontmatter, NOTES);
      assert.equal((await official.read(daily)).body, 'Report.');
      assert.equal((await official.read(daily, 'today.txt')).text, 'Sunny');
      assert.equal((await official.readDirectory('skill://acme/forms')).resources.length, 7);
      await assert.rejects(official.get('skill://none/SKILL.md'), UNKNOWN);

      write(folder, { 'forms/empty.txt': 'Filled' });
      await assert.rejects(official.read(forms, 'empty.txt'), { reason: 'size' });
      assert.equal((await official.read((await official.get(FORMS)).skill, 'empty.txt')).text, 'Filled');
    });

    test(`our client reads the official server's skills on ${kind}, in the ${era} revision`, async (t) => {
      const program = peer('skills-official', kind, era, folderOf(t, under('forms', FILES)));
      const { httpTransport, stdioTransport } = era === 'older' ? bridge : node;
      if (kind === 'stdio') return readsTheCatalog(testClient(t, stdioTransport(program)));
      const url = await urlOf(t, program);
      for (const path of ['folder', 'memory'])
        await readsTheCatalog(testClient(t, httpTransport(`${url}/${path}`)));

      const client = testClient(t, httpTransport(`${url}/source`));
      assert.deepEqual(await collect(listSkills(client)), []);
      const daily = await getSkill(client, 'reports://eu/daily/SKILL.md');
      assert.equal((await daily.load()).body, 'Report.');
      assert.deepEqual(await daily.readDirectory(), ['SKILL.md', 'today.txt']);
      assert.equal((await daily.read('today.txt')).text, 'Sunny');
    });
  }
