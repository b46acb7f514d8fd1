// Run by `npm run test:install`, not by `npm test`: it builds the package twice, and needs the npm registry.
import assert from 'node:assert/strict';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { listFiles } from '../../generator/output/files.js';
import { OLDER } from '../agents/support.js';
import { EXPECTED, PROGRAM, writeNextRevision } from '../generator/next-revision.js';
import {
  lockedSchema,
  ROOT,
  run,
  scratch,
  snapshot,
  typeCheckFiles,
  writeJson,
} from '../generator/support.js';
import { testSetUps } from './set-ups.js';

const MAX_INSTALLED_BYTES = 18_000_000;
const EXAMPLE = join(ROOT, 'examples/custom-extension');
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const entries = Object.keys(manifest.exports)
  .filter((entry) => !entry.endsWith('.json'))
  .map((entry) => entry.replace('.', manifest.name));

async function succeed(command, args, cwd) {
  const { status, stdout, stderr } = await run(command, args, cwd);
  assert.equal(status, 0, `${command} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout;
}

async function tarball() {
  const folder = scratch();
  await succeed('npm', ['pack', '--pack-destination', folder], ROOT);
  return join(folder, `${manifest.name}-${manifest.version}.tgz`);
}

/** A repository of the work tree as it is now, so that changes are tested before they are committed. */
async function gitUrl() {
  const folder = scratch();
  const listed = await succeed('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], ROOT);
  for (const path of listed.split('\0'))
    if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(folder, path));
  const git = (...args) =>
    succeed('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], folder);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '-m', 'Test');
  return `git+${pathToFileURL(folder)}`;
}

test('exports and the paths in tsconfig.json name the same entry points', () => {
  const { paths } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.json'), 'utf8')).compilerOptions;
  const sources = entries.map((entry) => {
    const { types } = manifest.exports[entry.replace(manifest.name, '.')];
    return [entry, [types.replace('dist/types/', '').replace('.d.ts', '.ts')]];
  });
  assert.deepEqual(Object.fromEntries(sources), paths);
});

test('each entry point can be required', () => {
  for (const [subpath, { require, default: bundle }] of Object.entries(manifest.exports)) {
    if (!bundle) continue;
    const copy = bundle.replace('dist/', 'dist/cjs/');
    const expected = {
      types: copy.replace(/js$/, 'd.ts'),
      'module-sync': bundle,
      module: bundle,
      default: copy,
    };
    assert.deepEqual(require, expected, subpath);
  }
});

for (const [origin, locate] of Object.entries({ 'a tarball': tarball, 'a git URL': gitUrl })) {
  describe(`installed from ${origin}`, () => {
    const project = scratch();
    const installed = join(project, 'node_modules', manifest.name);
    const bin = join(project, 'node_modules/.bin/mcpwright');
    const mcpwright = (...args) => succeed(bin, args, project);
    const nodeTypes = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
    const assertCompiles = async (cwd, ...args) =>
      assert.equal((await typeCheckFiles(cwd, ...args)).stdout, '');

    before(async () => succeed('npm', ['install', '--no-audit', '--no-fund', await locate()], project));

    if (locate === tarball) testSetUps(project, entries);

    test('it is small, and carries its licences', (t) => {
      const modules = join(project, 'node_modules');
      const bytes = listFiles(modules).reduce((sum, path) => sum + statSync(join(modules, path)).size, 0);
      t.diagnostic(`${(bytes / 1e6).toFixed(1)} MB with dependencies`);
      assert.ok(bytes < MAX_INSTALLED_BYTES, `${bytes} bytes`);
      assert.match(readFileSync(join(installed, 'LICENSE'), 'utf8'), /Apache License/);
      const notices = readFileSync(join(installed, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
      for (const name of [
        'handlebars',
        'jose',
        'jsonc-parser',
        'json-schema-to-typescript',
        'prettier',
        'ts-morph',
        'typescript',
        'yargs',
      ]) {
        assert.match(notices, new RegExp(`^${name} \\d`, 'm'));
      }
    });

    test("the README's links lead to files that are there", () => {
      const links = [
        ...readFileSync(join(installed, 'README.md'), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g),
      ];
      assert.ok(links.length > 10);
      for (const [, path] of links) assert.ok(existsSync(join(installed, path)), path);
    });

    test('the SDK imports, with its types and descriptions', async () => {
      // These need optional peers, which are not installed.
      const standalone = entries.filter((entry) => !/\/(redis|otel)$/.test(entry));
      writeFileSync(
        join(project, 'all.ts'),
        standalone.map((entry, at) => `export * as e${at} from '${entry}';`).join('\n'),
      );
      cpSync(join(project, 'all.ts'), join(project, 'all.js'));
      await succeed(process.execPath, ['all.js'], project);
      await assertCompiles(project, ...nodeTypes, 'all.ts');
      const types = readFileSync(join(installed, 'dist/types/generated/types.d.ts'), 'utf8');
      assert.ok(types.includes((await lockedSchema()).$defs.Tool.description));
    });

    test('the entry points share their classes', async () => {
      const script = `import { CallToolRequest } from 'mcpwright';
        import { CallToolResult } from 'mcpwright/codecs';
        console.log(CallToolRequest.result === CallToolResult);`;
      assert.equal(await succeed(process.execPath, ['--input-type=module', '-e', script], project), 'true\n');
    });

    test('a stdio server loads few files, since each one adds to its start', () => {
      const files = new Set(['server.js', 'node.js'].map((name) => join(installed, 'dist', name)));
      for (const file of files) {
        const code = readFileSync(file, 'utf8');
        assert.notEqual(code, '', file);
        for (const [, path] of code.matchAll(/(?:^import|from) "(\.[^"]*)";$/gm))
          files.add(join(file, '..', path));
      }
      assert.ok(files.size > 2 && files.size <= 8, [...files].join('\n'));
    });

    test('generate writes a self-contained folder, by default of the revision it was built from', async () => {
      const elsewhere = scratch();
      const out = join(elsewhere, 'sdk');
      await mcpwright(
        'generate',
        '--schema',
        writeJson(project, 'schema.json', await lockedSchema()),
        '--out',
        out,
      );
      assert.deepEqual(listFiles(out), listFiles(join(ROOT, 'generated')));
      assert.ok(snapshot(out)['types.ts'].includes((await lockedSchema()).$defs.Tool.description));
      await assertCompiles(out, ...listFiles(out));
      assert.match(await mcpwright('check', '--out', out), /up to date/);
    });

    // One origin is enough for the slowest test.
    if (locate === tarball) {
      test('generate --sdk writes a package that installs alone, and check gates it', async () => {
        const other = scratch();
        const options = ['--sdk', '--schema', await writeNextRevision(other), '--out', 'mcp-sdk'];
        assert.match(await succeed(bin, ['generate', ...options], other), /run: npm install \.\/mcp-sdk/);
        await succeed('npm', ['install', '--no-audit', '--no-fund', './mcp-sdk'], other);
        writeFileSync(join(other, 'main.ts'), PROGRAM);
        await assertCompiles(other, ...nodeTypes, 'main.ts');
        const output = await succeed(
          process.execPath,
          ['--import', import.meta.resolve('tsx'), 'main.ts'],
          other,
        );
        assert.deepEqual(JSON.parse(output), EXPECTED);

        appendFileSync(join(other, 'mcp-sdk/runtime/index.js'), '// An edit.\n');
        const { status, stderr } = await run(bin, ['check', ...options], other);
        assert.equal(status, 1);
        assert.deepEqual(stderr.match(/^ +(differs|missing|stray):.*/gm), ['  differs: runtime/index.js']);
      });
    }

    test('diff works, and update says that it needs a checkout', async () => {
      assert.equal(await mcpwright('diff', 'locked', 'locked'), 'No protocol changes.\n');
      assert.match(
        (await run(bin, ['update', '--from', 'schema.json'], project)).stderr,
        /only in a checkout/,
      );
    });

    test('client, list and call work, and the client compiles and calls', async () => {
      const example = join(ROOT, 'examples/typed-client');
      const folder = join(project, 'library');
      cpSync(join(example, 'main.ts'), join(folder, 'main.ts'));
      cpSync(join(example, 'server.ts'), join(folder, 'server.ts'));
      // Beside the example and not in the project, whose size is measured.
      mkdirSync(join(folder, 'node_modules'));
      for (const name of ['tsx', 'zod'])
        symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name), 'junction');
      const against = (...args) =>
        succeed(bin, [...args, '--', process.execPath, '--import', 'tsx', 'server.ts'], folder);

      await against('client', '--out', 'library.ts');
      assert.equal(
        readFileSync(join(folder, 'library.ts'), 'utf8'),
        readFileSync(join(example, 'library.ts'), 'utf8'),
      );
      assert.match(await against('client', '--out', 'library.ts', '--check'), /up to date/);
      await assertCompiles(folder, ...nodeTypes, 'main.ts');
      assert.match(
        await succeed(process.execPath, ['--import', 'tsx', 'main.ts'], folder),
        /yours for 3 weeks/,
      );
      assert.match(await against('list'), /^search_books +query, limit\? +Finds books/m);
      assert.equal(
        JSON.parse(await against('call', 'search_books', 'query=march')).structuredContent.books[0].id,
        2,
      );

      // The command imports the package's runtime, and carries no copy of it.
      const copies = listFiles(join(installed, 'dist')).filter((path) =>
        readFileSync(join(installed, 'dist', path), 'utf8').includes('The server gave the same cursor twice'),
      );
      assert.equal(copies.filter((path) => !path.startsWith('cjs')).length, 1);
    });

    test('serve is a gateway for the servers of a config', async () => {
      const config = writeJson(scratch(), 'mcp.json', { mcpServers: { older: OLDER } });
      const gateway = ['--', bin, 'serve', '--config', config];
      assert.match(await mcpwright('prompt', 'older_greet', ...gateway), /Hello/);
    });

    test("a user's extension compiles, and its method is served and called, fully typed", async () => {
      for (const file of ['search.schema.json', 'server.ts', 'client.ts'])
        cpSync(join(EXAMPLE, file), join(project, file));
      await mcpwright('generate', '--schema', 'search.schema.json');
      assert.deepEqual(snapshot(join(project, 'generated')), snapshot(join(EXAMPLE, 'generated')));
      await assertCompiles(project, ...nodeTypes, 'server.ts', 'client.ts');
      const output = await succeed(
        process.execPath,
        ['--import', import.meta.resolve('tsx'), 'client.ts'],
        project,
      );
      assert.equal(output, 'notes://tea: 2\nnotes://shopping: 1\n');
    });
  });
}
