import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Metafile, Plugin } from 'esbuild';
import { ROOT } from '../../generator/paths.js';

// esbuild makes a chunk for each set of entry points that shares a file, and each chunk adds to a server's start. So
// an entry that imports any file of a group is made to import them all, and the group becomes one chunk however many
// entries there are. Files are named by their paths from the package's folder.

const CODECS = 'generated/codecs.ts';
const SERVER = 'runtime/server/server.ts';
const NODE = 'runtime/node/index.ts';

/** Returns the files that each entry loads at once, itself included. The target of an `import()` is an entry too. */
function filesByEntry({ inputs, outputs }: Metafile): Map<string, Set<string>> {
  const entries = Object.values(outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
  return new Map(
    entries.map((entry) => {
      const files = new Set([entry]);
      for (const file of files)
        for (const { path, kind, external } of inputs[file]?.imports ?? [])
          if (kind === 'import-statement' && !external) files.add(path);
      return [entry, files];
    }),
  );
}

function groupsOf(loaded: Map<string, Set<string>>): string[][] {
  const ofServers = new Set<string>();
  const ofOthers = new Set<string>();
  for (const files of loaded.values())
    for (const file of files) (files.has(SERVER) || files.has(NODE) ? ofServers : ofOthers).add(file);

  function groupOf(file: string): string | undefined {
    if (loaded.has(file) || loaded.get(CODECS)?.has(file)) return undefined;
    if (/^(generated\/[^/]*$|runtime\/(util|protocol|validation)\/)/.test(file)) return 'base';
    // An extension with both sides uses a few of the server's files, and must not put the rest in a client's bundle.
    if (/^runtime\/(server\/|integrations\/rate-limit)/.test(file))
      return ofOthers.has(file) ? 'seams' : 'server';
    if (!loaded.get(NODE)?.has(file)) return undefined;
    return file.startsWith('runtime/node/') ? 'node' : 'client transports';
  }

  const groups = new Map<string, string[]>();
  for (const file of ofServers) {
    const name = groupOf(file);
    if (name) groups.set(name, [...(groups.get(name) ?? []), file]);
  }
  return [...groups.values()];
}

/** Returns the plugin that keeps each group in one chunk, given what a build without it reported. */
export function fewChunks(metafile: Metafile): Plugin {
  const loaded = filesByEntry(metafile);
  const groups = groupsOf(loaded);
  return {
    name: 'few-chunks',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^group:/ }, ({ path }) => ({
        path: path.slice('group:'.length),
        namespace: 'group',
      }));
      onLoad({ filter: /./, namespace: 'group' }, ({ path }) => ({
        contents: groups[Number(path)]
          ?.map((file, index) => `export * as m${index} from './${file}';`)
          .join('\n'),
        resolveDir: ROOT,
      }));
      onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        const files = loaded.get(relative(ROOT, path).replaceAll('\\', '/'));
        const imports = groups.map((group, index) =>
          group.some((file) => files?.has(file)) ? `import 'group:${index}';` : '',
        );
        return { contents: [await readFile(path, 'utf8'), ...imports].join('\n'), loader: 'ts' };
      });
    },
  };
}

/** A file that only passes on exports leaves an empty chunk, which would still have to be read. */
export function removeEmptyChunks({ outputs }: Metafile): void {
  const empty = Object.keys(outputs).filter(
    (path) => outputs[path]?.bytes === 0 && !outputs[path].entryPoint,
  );
  const isEmpty = (name: string): boolean => empty.some((path) => path.endsWith(name));
  for (const path of Object.keys(outputs)) {
    const file = join(ROOT, path);
    const code = readFileSync(file, 'utf8');
    if (empty.includes(path)) rmSync(file);
    else
      writeFileSync(
        file,
        code.replace(/^import ".*(\/\w+\.js)";\n/gm, (line, name: string) => (isEmpty(name) ? '' : line)),
      );
  }
}
