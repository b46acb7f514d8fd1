import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import type { BuildOptions, Metafile, Plugin } from 'esbuild';
import { listFiles } from '../../generator/output/files.js';
import { ROOT } from '../../generator/paths.js';
import { DIST, entryPoints, manifest } from './entries.js';
import { compressedLibraries } from './typescript-libraries.js';

const SHARED = {
  absWorkingDir: ROOT,
  outdir: DIST,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: ['node20', 'es2022'],
  logLevel: 'warning',
} satisfies BuildOptions;

/** The files that are loaded on first use. */
const LAZY = /\/validation\/engines\//;
const BASE = [
  'generated/index.ts',
  ...listFiles(join(ROOT, 'runtime'))
    .map((path) => `runtime/${path}`)
    .filter((path) => /^runtime\/(util|protocol|validation)\//.test(path) && !LAZY.test(path)),
];

/** Files to keep in one chunk, or in one for each side, and the modules that are made to import them all. */
const GROUPS = [
  {
    members: BASE,
    isImportedBy: (file: string) =>
      !BASE.includes(file) && !LAZY.test(file) && !/^generated\/[^/]*$/.test(file),
  },
  {
    members: ['runtime/server/index.ts', 'runtime/client/stream.ts', 'runtime/client/http/transport.ts'],
    isImportedBy: (file: string) => /^runtime\/(node|testing)\/index\.ts$/.test(file),
  },
];

/** Splitting makes a chunk for each set of entry points that shares a file, and each chunk adds to a server's start. */
const fewChunks: Plugin = {
  name: 'few-chunks',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^group:/ }, ({ path }) => ({
      path: path.slice('group:'.length),
      namespace: 'group',
    }));
    onLoad({ filter: /./, namespace: 'group' }, ({ path }) => ({
      contents: GROUPS[Number(path)]?.members
        .map((file, index) => `export * as m${index} from './${file}';`)
        .join('\n'),
      resolveDir: ROOT,
    }));
    onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const file = relative(ROOT, path).replaceAll('\\', '/');
      const imports = GROUPS.map(({ isImportedBy }, index) =>
        isImportedBy(file) ? `import 'group:${index}';` : '',
      );
      return { contents: [await readFile(path, 'utf8'), ...imports].join('\n'), loader: 'ts' };
    });
  },
};

/** Splitting gives all entry points one copy of each class, and keeps dynamic imports lazy. */
export async function bundleLibrary(): Promise<void> {
  await build({
    ...SHARED,
    entryPoints,
    packages: 'external',
    chunkNames: 'chunks/[hash]',
    plugins: [fewChunks],
  });
}

/** What the CommonJS packages inside the command expect to find. */
const COMMONJS_GLOBALS = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url), __filename = import.meta.filename, __dirname = import.meta.dirname;`;

/** The generator's packages go inside the command, at a fifth of their installed size. */
export async function bundleCommand(): Promise<Metafile> {
  const { metafile } = await build({
    ...SHARED,
    entryPoints: { cli: 'cli/main.ts' },
    // Beside the entry, since the generator finds the package's folder from its own address.
    chunkNames: 'cli-[hash]',
    external: [manifest.name, ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })],
    plugins: [
      compressedLibraries,
      // json-schema-to-typescript imports all of Prettier, for formatting that we turn off.
      {
        name: 'standalone-prettier',
        setup: ({ onResolve, resolve }) =>
          onResolve({ filter: /^prettier$/ }, () =>
            resolve('prettier/standalone', { kind: 'import-statement', resolveDir: ROOT }),
          ),
      },
    ],
    banner: { js: COMMONJS_GLOBALS },
    minify: true,
    metafile: true,
  });
  return metafile;
}
