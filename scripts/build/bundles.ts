import { join } from 'node:path';
import { build, type BuildOptions, type Metafile, type Plugin } from 'esbuild';
import { ROOT } from '../../generator/paths.js';
import { fewChunks, removeEmptyChunks } from './chunks.js';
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

/** Bundlers for Node take this package's UMD files, whose `require` they cannot follow, so its modules go inside. */
const inlineJsoncParser: Plugin = {
  name: 'inline-jsonc-parser',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^jsonc-parser$/ }, () => ({
      path: join(ROOT, 'node_modules/jsonc-parser/lib/esm/main.js'),
    })),
};

/** Splitting gives all entry points one copy of each class, and keeps dynamic imports lazy. */
export async function bundleLibrary(): Promise<Metafile> {
  const options = {
    ...SHARED,
    entryPoints,
    packages: 'external',
    chunkNames: 'chunks/[hash]',
    metafile: true,
  } satisfies BuildOptions;
  const trial = await build({ ...options, plugins: [inlineJsoncParser], write: false });
  const { metafile } = await build({ ...options, plugins: [inlineJsoncParser, fewChunks(trial.metafile)] });
  removeEmptyChunks(metafile);
  return metafile;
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
