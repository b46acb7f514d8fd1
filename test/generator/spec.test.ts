import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Node, Project } from 'ts-morph';
import { PROTOCOL_VERSION } from 'mcpwright';
import { digestOf } from '../../generator/schema/digest.js';
import { readLock } from '../../generator/schema/lock.js';
import { readOverlay } from '../../generator/schema/overlay.js';
import { declarations } from '../../scripts/build/declarations.js';
import { referenceData } from '../support/programs.js';
import { mcpwright, ROOT, snapshot } from './support.js';

const { path: spec, skip } = referenceData('MCP_SPEC_DIR');
const tagged = () =>
  JSON.parse(readFileSync(join(spec, 'schema', PROTOCOL_VERSION, 'schema.json'), 'utf8')).$defs;
const generated = snapshot(join(ROOT, 'generated'));
const parse = (text) => new Project({ useInMemoryFileSystem: true }).createSourceFile('file.ts', text);

test('the tagged schema has the digest, and gives the bytes, of the locked source', { skip }, async () => {
  assert.equal(digestOf(tagged()), readLock().digest);
  const { status, stderr } = await mcpwright('check', '--schema', spec);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
});

test('every declaration that comes from a schema has a @see', () => {
  for (const [path, text] of Object.entries(generated).filter(([path]) => path !== 'support.ts')) {
    for (const statement of parse(text).getStatements()) {
      if (!Node.isExportable(statement) || !statement.hasExportKeyword()) continue;
      const mergesIntoClass = path.endsWith('messages.ts') && Node.isInterfaceDeclaration(statement);
      if (!mergesIntoClass)
        assert.match(statement.getJsDocs()[0]?.getText() ?? '', /@see https:/, statement.getText());
    }
  }
});

test('every @see, and the link of every correction, leads to a real page and anchor', { skip }, () => {
  const site = 'https://modelcontextprotocol.io/';
  const links = new Set([
    ...Object.values(generated).flatMap((text) => text.match(/(?<=@see )\S+/g) ?? []),
    ...readOverlay().corrections[0].list.map(({ see }) => `${site}specification/${PROTOCOL_VERSION}/${see}`),
  ]);
  assert.ok(links.size > 100);
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .trim()
      .replaceAll(' ', '-');
  // Skills and Events are specified in repositories of their own, which are no part of this checkout.
  const ownRepository = /^https:\/\/github\.com\/modelcontextprotocol\/ext-(skills|events)\/[^#]+\.mdx$/;
  for (const link of [...links].filter((each) => !ownRepository.test(each))) {
    const [page, anchor] = link.replace(site, '').split('#');
    const headings = readFileSync(join(spec, 'docs', `${page}.mdx`), 'utf8').match(/(?<=^#+ ).*/gm);
    if (anchor) assert.ok(headings.map(slug).includes(anchor), link);
  }
});

test(
  'the shipped descriptions are the canonical ones, and the committed output has none',
  { skip },
  async () => {
    const files = await declarations([join(ROOT, 'generated/index.ts')]);
    const [types, index] = ['types', 'index'].map((name) => parse(files.get(`generated/${name}.d.ts`)));
    const { exportAs } = readOverlay();
    const words = (text) =>
      text
        .replace(/(\{@link \w+) \| /g, '$1')
        .replace(/\s+/g, ' ')
        .trim();
    const docOf = (node) =>
      words(
        node
          .getJsDocs()
          .map((doc) => doc.getInnerText())
          .join('')
          .replace(/^@(see|deprecated) .*/gm, ''),
      );
    let compared = 0;
    const compare = (node, schema, place) => {
      assert.equal(docOf(node), words(schema.description ?? ''), place);
      if (schema.description?.length > 40)
        assert.ok(!generated['types.ts'].includes(schema.description), place);
      compared++;
      for (const [key, member] of Object.entries(schema.properties ?? {})) {
        const literal = Node.isInterfaceDeclaration(node) ? node : node.getTypeNode();
        const body = Node.isUnionTypeNode(literal) ? literal.getTypeNodes()[0] : literal;
        compare(
          body.getProperties().find((property) => property.getSymbol().getName() === key),
          member,
          `${place}.${key}`,
        );
      }
    };
    for (const [name, schema] of Object.entries(tagged())) {
      const node = types.getInterface(exportAs[name] ?? name) ?? types.getTypeAlias(name);
      // The lock adds this envelope's shape, and the locked source has no prose for it.
      if (!node || name in (readLock().source.add ?? {})) continue;
      compare(node, schema, name);
      const value = index.getVariableStatement(name);
      if (value) assert.equal(docOf(value), docOf(node), name);
    }
    assert.ok(compared > 500, `compared ${compared}`);
    assert.match(types.getFullText(), /\{@link CallToolRequest \| tools\/call\}/);
    assert.doesNotMatch(types.getFullText(), /\{@link \w+[/`]/);
  },
);
