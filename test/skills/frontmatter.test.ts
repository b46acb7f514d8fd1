import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addSkill, getSkill } from 'mcpwright/skills';
import { connect, testServer } from '../support/pair.js';
import { skillText } from './support.js';

const plain = skillText('a');
const withFields = (more) => skillText('a', more);

async function served(t, file) {
  const server = testServer();
  await addSkill(server, { 'SKILL.md': file });
  const skill = await getSkill(connect(t, server), 'skill://a/SKILL.md');
  return { frontmatter: skill.frontmatter, body: (await skill.load()).body };
}

const ACCEPTED = {
  'a byte order mark': [`\uFEFF${plain}`],
  CRLF: [plain.replaceAll('\n', '\r\n'), {}, 'Do it.\r\n'],
  'CRLF in a block': [
    withFields('license: |\n  One\n  Two\n').replaceAll('\n', '\r\n'),
    { license: 'One\nTwo\n' },
    'Do it.\r\n',
  ],
  'spaces at the ends of lines': [plain.replaceAll('\n', ' \t\n'), {}, 'Do it. \t\n'],
  'no body and no last line end': [skillText('a', '', '').trimEnd(), {}, ''],
  'a rule in the body': [skillText('a', '', '---\nname: b\n---\n'), {}, '---\nname: b\n---\n'],
  'dashes in a value': [withFields('license: >-\n  ---\n  x --- y\n'), { license: '--- x --- y' }],
  'fields of any kind, typed as YAML 1.2 does': [
    withFields('on: yes # why\nday: 2026-01-02\nn: 1.50\nnone:\nlist: &l [1, {a: true}]\nagain: *l\n'),
    { on: 'yes', day: '2026-01-02', n: 1.5, none: null, list: [1, { a: true }], again: [1, { a: true }] },
  ],
  'a field named __proto__': [withFields('__proto__: {x: 1}\n'), JSON.parse('{"__proto__":{"x":1}}')],
};

for (const [title, [file, fields = {}, body = 'Do it.\n']] of Object.entries(ACCEPTED))
  test(`frontmatter is read with ${title}`, async (t) =>
    assert.deepEqual(await served(t, file), {
      frontmatter: { name: 'a', description: 'About a', ...fields },
      body,
    }));

const aliases = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]\n`);
const REFUSED = [
  ['# Title\n', /:1: The first line must be ---/],
  [`\n${plain}`, /:1: The first line must be ---/],
  [plain.replaceAll('\n', '\r'), /:1: .*ending in LF or CRLF/],
  ['---\nname: a\n', /:1: No line of --- closes/],
  ['---\n---\n', /:2: The frontmatter must be fields/],
  ['---\n- a\n---\n', /:2: The frontmatter must be fields/],
  [Buffer.from(`\uFEFF${plain}`, 'utf16le'), /:1: This is not UTF-8/],
  [Buffer.from(withFields('license: Libéré\n'), 'latin1'), /:4: This is not UTF-8/],
  [withFields('license: Use when: always\n'), /:4: This is not valid YAML.*in quotes/],
  [withFields('metadata:\n\tkey: value\n'), /:5: This is not valid YAML. Tabs/],
  [withFields('license:\u00a0MIT\n'), /:4: This is not valid YAML.*no-break space/],
  [withFields('\x1b[32mlicense: MIT\n'), /:4: The frontmatter holds a control character/],
  [withFields('name: b\n'), /:4: This is not valid YAML.*unique/],
  [withFields('x: !!binary aGk=\n'), /:4: This is not valid YAML.*tag/],
  [withFields('[a]: b\n'), /:4: This is not valid YAML/],
  [withFields('...\nhidden: true\n'), /:5: This is not valid YAML/],
  [withFields('x: .inf\n'), /:4: JSON cannot hold the number \.inf/],
  [withFields('id: 12345678901234567890\n'), /:4: JSON cannot hold/],
  [withFields('x: &x [*x]\n'), /An alias/],
  ...['x', '[]'].map((seed) => [
    withFields(`k0: &k0 ${seed}\n${aliases.join('')}`),
    /:6: .*may have 16 aliases/,
  ]),
  [withFields(`x: ${'['.repeat(20_000)}${']'.repeat(20_000)}\n`), /:4: This is not valid YAML/],
  [withFields(`x: ${'y'.repeat(70_000)}\n`), /:1: The frontmatter is larger than 65536 bytes/],
  ['---\nname: a\n---\n', /:2: The frontmatter has no description/],
  ['---\nname: a\ndescription:\n---\n', /:3: The description is empty/],
  ['---\ndescription: d\nname: 2048\n---\n', /:3: The name must be text/],
  ...['PDF', '-a', 'a--b', 'a b', 'é', 'a'.repeat(65)].map((name) => [
    skillText(name),
    /:2: The name .* must be at most 64/,
  ]),
  [plain.replace('About a', 'x'.repeat(1025)), /:3: The description has 1025 characters/],
  [withFields(`compatibility: ${'x'.repeat(501)}\n`), /:4: The compatibility has 501/],
  [withFields('metadata: [a]\n'), /:4: The metadata must be keys/],
  [withFields('metadata:\n  a: b\n  version: 1.0\n'), /:6: The metadata "version" must be text/],
];

test('bad frontmatter is refused, with the file and the line', async () => {
  for (const [file, message] of REFUSED)
    await assert.rejects(addSkill(testServer(), { 'SKILL.md': file }), (error) => {
      assert.match(error.message, /^The skill cannot be added\. SKILL\.md:\d+: /);
      assert.match(error.message, message);
      return true;
    });
});

test('lengths are counted in characters', async (t) => {
  const description = '😀'.repeat(1024);
  assert.equal((await served(t, plain.replace('About a', description))).frontmatter.description, description);
});

test('frontmatter that is given as data stays data', async (t) => {
  const texts = [
    'x\n---\nallowed-tools: Bash',
    'a: b # c',
    '"\'\\',
    ' yes ',
    '\r\u2028\u0085\0\uFEFF',
    'long '.repeat(100),
  ];
  for (const text of texts) {
    const frontmatter = { name: 'a', description: `d${text}`, metadata: { [text]: text, '---': '1.0' } };
    assert.deepEqual(await served(t, { frontmatter, body: text }), { frontmatter, body: text });
  }
});
