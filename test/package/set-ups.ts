// The runtimes, bundlers and compilers that users bring, each run on the installed package.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, test } from 'node:test';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { ROOT, scratch, writeJson } from '../generator/support.js';
import { findProgram } from '../support/programs.js';
import { redisSkip, startRedis } from '../support/redis.js';

const USERS_PACKAGES = ['zod', 'ioredis', 'bullmq', '@opentelemetry/api', '@types/node'];
const DENO = ['run', '--allow-all', '--no-check', '--cached-only', '--unstable-sloppy-imports', 'main.ts'];
/** Each program's arguments, by its name. Deno 2.5 lacks parts of Node's modules that later versions have. */
const RUNTIMES = { bun: ['--no-install', 'main.ts'], deno: DENO, 'deno-2.5': DENO };

async function outputOf(cwd, command, ...args) {
  // Without this variable, a child takes itself for a part of the test run.
  const { NODE_TEST_CONTEXT: _, ...inherited } = process.env;
  // Neither Bun nor Deno may call home, or reach loopback through the machine's proxy.
  const env = {
    ...inherited,
    DENO_NO_UPDATE_CHECK: '1',
    DO_NOT_TRACK: '1',
    NO_PROXY: '127.0.0.1',
    no_proxy: '127.0.0.1',
  };
  const running = promisify(execFile)(command, args, { cwd, env, timeout: 180_000, killSignal: 'SIGKILL' });
  return (await running.catch((error) => assert.fail(`${error.message}${error.stdout}`))).stdout;
}

const toolOutput = (cwd, name, ...args) => outputOf(cwd, join(ROOT, 'node_modules/.bin', name), ...args);
const assertTours = async (cwd, ...command) =>
  assert.equal(await outputOf(cwd, ...command, ...command), 'Toured\n');

/** Adds the tests, for a `project` in which the package is installed by the time that they run. */
export function testSetUps(project, entries) {
  // The size of `project` is measured, so the user's other packages go into a copy.
  const folder = scratch();
  const commonJs = join(folder, 'commonjs');
  const installed = join(folder, 'node_modules/mcpwright');

  before(() => {
    cpSync(join(project, 'node_modules'), join(folder, 'node_modules'), { recursive: true });
    for (const name of USERS_PACKAGES) {
      mkdirSync(dirname(join(folder, 'node_modules', name)), { recursive: true });
      symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name), 'junction');
    }
    for (const target of [folder, commonJs])
      cpSync(join(ROOT, 'test/package/fixtures'), target, { recursive: true });
    writeJson(commonJs, 'package.json', { name: 'user' });
  });

  /** Bundles into a folder that has no node_modules to fall back on. */
  async function bundle(entry, format) {
    const outfile = join(scratch(), format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
    const options = { bundle: true, minify: true, platform: 'node', format, outfile } as const;
    assert.deepEqual((await build({ ...options, entryPoints: [join(folder, entry)] })).warnings, []);
    return outfile;
  }

  test('publint and arethetypeswrong find nothing', async () => {
    await toolOutput(installed, 'publint', '--strict', '--pack', 'false');
    const packed = await outputOf(installed, 'npm', 'pack', '--ignore-scripts', '--pack-destination', folder);
    await toolOutput(folder, 'attw', '--no-definitely-typed', packed.trim().split('\n').at(-1));
  });

  for (const [name, args] of Object.entries(RUNTIMES)) {
    const { path, skip } = findProgram(name);
    test(`it serves and calls on ${name}`, { skip }, () => assertTours(folder, path, ...args));
  }

  for (const format of ['esm', 'cjs']) {
    test(`it serves and calls from an esbuild bundle in ${format}`, async () =>
      assertTours(folder, process.execPath, await bundle('main.ts', format)));
  }

  test("a page's bundle of the Skills client holds no server, and loads without Node", async () => {
    const contents = `import { listSkills } from 'mcpwright/skills'; globalThis.loaded = listSkills;`;
    const { outputFiles } = await build({
      stdin: { contents, resolveDir: folder },
      bundle: true,
      write: false,
    });
    assert.doesNotMatch(outputFiles[0].text, /maxListenStreams|getBuiltinModule/);
    const page = { TextEncoder, TextDecoder };
    runInNewContext(outputFiles[0].text, page);
    assert.equal(typeof page.loaded, 'function');
  });

  test('Redis and tracing work in an esbuild bundle in esm', { skip: redisSkip }, async (t) => {
    const redis = await startRedis();
    t.after(() => redis.stop());
    assert.equal(
      await outputOf(folder, process.execPath, await bundle('replica.ts', 'esm'), redis.url),
      'Done\n',
    );
  });

  test('in Node, require and import give the same classes, and no global is added', async () => {
    const script = `await import('mcpwright/redis');
      const { Server } = await import('mcpwright/server');
      const { createRequire } = await import('node:module');
      console.log(createRequire(import.meta.url)('mcpwright/server').Server === Server, typeof require);`;
    writeFileSync(join(folder, 'both.js'), script);
    assert.equal(await outputOf(folder, process.execPath, 'both.js'), 'true undefined\n');
  });

  test('a CommonJS project compiles with experimentalDecorators, runs, and passes under Jest', async () => {
    const strictly = { strict: true, target: 'es2022', types: ['node'], outDir: 'out' };
    const decorators = { experimentalDecorators: true, emitDecoratorMetadata: true };
    writeJson(commonJs, 'tsconfig.json', {
      compilerOptions: { ...strictly, ...decorators, module: 'node16' },
      files: ['main.ts', 'provider.ts'],
    });
    await toolOutput(commonJs, 'tsc');
    assert.match(await outputOf(commonJs, process.execPath, 'out/provider.js'), /2 LEFT.*Stew.*Shelf top/);

    writeFileSync(
      join(commonJs, 'tour.test.js'),
      `test.each(${JSON.stringify(entries)})('%s loads', (entry) => {
        expect(Object.keys(require(entry))).not.toEqual([]);
      });
      test('the tour', () => require('./out/tour.js').tour([process.execPath, 'out/main.js']), 120_000);`,
    );
    await toolOutput(commonJs, 'jest', '--no-cache', '--no-watchman', '--forceExit');
  });
}
