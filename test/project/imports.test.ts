import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';

const ROOT = new URL('../../', import.meta.url);
const read = (file) => readFileSync(new URL(file, ROOT), 'utf8');
const ENTRIES = JSON.parse(read('tsconfig.json')).compilerOptions.paths;

const BASE = ['generated/', 'runtime/util/', 'runtime/protocol/', 'runtime/validation/', '@standard-schema/'];
const CORE = [...BASE, 'runtime/server/', 'runtime/client/'];
/** What an opt-in part may use: the entries that a user's own code would, and the stateless helpers. */
const SEAMS = [
  ...['generated/', 'runtime/util/', 'runtime/index.ts', 'runtime/extension.ts'],
  ...['server', 'client'].flatMap((side) => [`runtime/${side}/index.ts`, `runtime/${side}/extension.ts`]),
];
const PUBLIC = [...Object.values(ENTRIES).map(([path]) => posix.normalize(path)), 'runtime/util/'];
/** Only the bridge's entry for Node may reach Node's modules. The two halves of `mcpwright/extension` are public too. */
const BRIDGE = [
  ...PUBLIC.filter((path) => !/^runtime\/(node|integrations)\//.test(path)),
  ...['bridge/', 'runtime/server/extension.ts', 'runtime/client/extension.ts'],
];
/** Stands for Node's modules and any package, for the tools that never ship inside a user's program. */
const PACKAGES = '*';

/** What each part may import besides itself, by prefix. The first part that holds a file is its part. */
const ALLOWED = {
  'generated/': [],
  'runtime/util/': ['generated/support.ts'],
  'runtime/validation/': ['runtime/util/', '@standard-schema/', 'ajv', 're2js'],
  'runtime/protocol/': BASE,
  'runtime/index.ts': BASE,
  'runtime/extension.ts': SEAMS,
  'runtime/server/index.ts': [...BASE, 'runtime/server/', 'runtime/integrations/rate-limit.ts'],
  // It looks for `process` before it uses it.
  'runtime/server/abort-reason.ts': ['node:'],
  'runtime/server/': BASE,
  'runtime/client/': [...BASE, 'eventsource-parser'],
  'runtime/node/login/': [...SEAMS, 'runtime/oauth/', 'node:', 'cross-spawn'],
  'runtime/node/': [...CORE, 'node:', 'cross-spawn', 'http-proxy-agent', 'https-proxy-agent'],
  'runtime/testing/': SEAMS,
  'runtime/oauth/': [...SEAMS, 'jose', 'oauth4webapi'],
  'runtime/extensions/tasks/': SEAMS,
  'runtime/extensions/apps/': SEAMS,
  // It asks for Node's modules only when a folder is added.
  'runtime/extensions/skills/server/folder.ts': [...SEAMS, 'runtime/extensions/skills/', 'node:'],
  'runtime/extensions/skills/': [...SEAMS, 'yaml'],
  // It looks for `process` before it uses it.
  'runtime/extensions/events/server/webhooks/post.ts': [...SEAMS, 'runtime/extensions/events/', 'node:'],
  'runtime/extensions/events/': [...SEAMS, 'standardwebhooks'],
  'runtime/integrations/rate-limit.ts': SEAMS,
  'runtime/integrations/otel/': [...SEAMS, '@opentelemetry/api'],
  'runtime/integrations/redis/': [
    ...SEAMS,
    'runtime/extensions/tasks/index.ts',
    'runtime/extensions/events/index.ts',
    'node:',
    'bullmq',
    'ioredis',
  ],
  'bridge/index.ts': [...BRIDGE, 'runtime/node/index.ts'],
  'bridge/': BRIDGE,
  'agents/': [...PUBLIC, 'node:', 'jsonc-parser'],
  'generator/': [PACKAGES],
  'cli/': [...PUBLIC, 'agents/redactor.ts', 'generator/', PACKAGES],
  'scripts/': ['generator/', PACKAGES],
  'bench/': [...PUBLIC, 'generator/', PACKAGES],
  'examples/': [...PUBLIC, PACKAGES],
};

const FOLDERS = [...new Set(Object.keys(ALLOWED).map((part) => part.split('/')[0]))];
const files = FOLDERS.flatMap((folder) =>
  readdirSync(new URL(folder, ROOT), { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => `${folder}/${name.replaceAll('\\', '/')}`),
);

/** Every file's imports, those of types too, as paths from the root or as the names of packages. */
const imports = new Map(
  files.map((file) => [
    file,
    ts.preProcessFile(read(file)).importedFiles.map(({ fileName }) => {
      if (fileName.startsWith('.')) return posix.join(posix.dirname(file), fileName).replace(/\.js$/, '.ts');
      return ENTRIES[fileName] ? posix.normalize(ENTRIES[fileName][0]) : fileName;
    }),
  ]),
);

const codeOf = (file) => read(file).replace(/^\s*(\/\/|\/?\*).*/gm, '');

test('imports point one way, and Node stays behind its entry points', () => {
  const faults = files.flatMap((file) => {
    const part = Object.keys(ALLOWED).find((prefix) => file.startsWith(prefix));
    if (!part) return [`${file} belongs to no part`];
    const allowed = [part, ...ALLOWED[part]];
    const isAllowed = (target) =>
      allowed.some((prefix) => target.startsWith(prefix)) ||
      (allowed.includes(PACKAGES) && !imports.has(target));
    const globals =
      !isAllowed('node:') && /\b(process\.\w|Buffer\.)/.test(codeOf(file)) ? ['node:globals'] : [];
    return [...imports.get(file), ...globals]
      .filter((target) => !isAllowed(target))
      .map((target) => `${file} imports ${target}`);
  });
  assert.deepEqual(faults, []);
  assert.ok(files.length > 200);
});

test('no file is part of a circle of imports', () => {
  const done = new Set();
  const circles = [];
  const visit = (file, trail) => {
    if (trail.includes(file)) return circles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    if (done.has(file)) return;
    for (const target of imports.get(file) ?? []) visit(target, [...trail, file]);
    done.add(file);
  };
  for (const file of files) visit(file, []);
  assert.deepEqual(circles, []);
});

test('the core names no extension, and spells out no method', () => {
  const core = files.filter((file) => /^runtime\/(util|protocol|validation|server|client|node)\//.test(file));
  const words =
    /askFirst|\.task\b|resourceUri|ui:\/\/|['"`](tasks|tools|prompts|resources|notifications|subscriptions)\/\w*/;
  assert.deepEqual(
    core.filter((file) => words.test(codeOf(file))),
    [],
  );
});
