import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { addSkills, listSkills } from 'mcpwright/skills';
import { collect, connect, testServer } from '../support/pair.js';

export const skillText = (name, more = '', body = 'Do it.\n') =>
  `---\nname: ${name}\ndescription: About ${name}\n${more}---\n${body}`;

export const sha256 = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

export const PNG = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0xff]);

/** A skill as it might be saved on Windows, with names that a URI must escape. */
export const AWKWARD = {
  'SKILL.md': `\uFEFF${skillText('forms', 'metadata:\n  owner: Zoë\n').replaceAll('\n', '\r\n')}`,
  'assets/logo.png': PNG,
  'empty.txt': '',
  'latin-1.txt': new Uint8Array([0x63, 0x61, 0x66, 0xe9]),
  "référence s/Q&A (it's 100%) #1?.md": 'Oui.\r\n',
  '日本語.md': '\uFEFFはい',
};

export const under = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${directory}/${path}`, content]));

export function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** Makes a folder with these files. Its parent is the test's too, as a place that is outside. */
export function folderOf(t, files) {
  const parent = mkdtempSync(join(tmpdir(), 'mcpwright-skills-'));
  t.after(() => rmSync(parent, { recursive: true }));
  const folder = join(parent, 'my skills é');
  mkdirSync(folder);
  write(folder, files);
  return folder;
}

export async function serveFolder(t, folder, options = {}, settings = {}) {
  const server = testServer(settings);
  const added = await addSkills(server, folder, options);
  return { server, added, client: connect(t, server) };
}

export const urisOf = async (client) => (await collect(listSkills(client))).map(({ uri }) => uri);
export const reportsOf = (server) => server.errors.map(({ error }) => error.message);

/** Records each request that reaches the server. */
export function requestsTo(server) {
  const requests = [];
  server.use((next) => (call) => {
    requests.push([call.method, call.params.uri].filter(Boolean).join(' '));
    return next(call);
  });
  return requests;
}
