import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { brotliCompressSync, constants } from 'node:zlib';
import type { Plugin } from 'esbuild';
import { DIST } from './entries.js';

const FILE = 'typescript-libraries.json.br';

/** Where ts-morph keeps the name and the text of each of TypeScript's `lib.*.d.ts`. */
const LIST = /(?<=^const libFiles = )\[.*?^ {4}\}\]/ms;

const READ_LIST = `JSON.parse(require('node:zlib').brotliDecompressSync(
  require('node:fs').readFileSync(require('node:path').join(__dirname, '${FILE}'))))`;

/** Moves those declarations out of the command's code and into a compressed file, which is a tenth of their size. */
export const compressedLibraries: Plugin = {
  name: 'compressed-libraries',
  setup: ({ onLoad }) =>
    onLoad({ filter: /ts-morph-common\.js$/ }, async ({ path }) => {
      const code = await readFile(path, 'utf8');
      const list = LIST.exec(code)?.[0];
      if (!list) throw new Error(`The list of TypeScript's libraries is no longer at libFiles in ${path}.`);
      // The best quality takes many seconds, and saves little.
      const params = { [constants.BROTLI_PARAM_QUALITY]: 6 };
      await writeFile(
        join(DIST, FILE),
        brotliCompressSync(JSON.stringify(runInNewContext(list)), { params }),
      );
      return { contents: code.replace(LIST, () => READ_LIST) };
    }),
};
