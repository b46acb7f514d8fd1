import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIST } from './entries.js';

// When esbuild puts a CommonJS package into an ES module, the package's `require` of Node's own modules throws
// "Dynamic require is not supported", unless there is a global `require`. This step supplies one, in just that case.

/** The dependencies and peers that require Node's modules, themselves or through their own dependencies. */
const PACKAGES = '"(?:cross-spawn|https?-proxy-agent|ioredis|bullmq|yaml)"';

/** `sideEffects` in package.json names this file. It is not built, since esbuild would replace its `require`. */
const FILE = 'bundled-require.js';
/** `imports` in package.json gives a bundle for the web an empty file instead, since it has no `process`. */
const SPECIFIER = '"#bundled-require"';
const CODE = `// An ES module has a "require" only inside a bundle. One that cannot load Node's modules gets a working one.
if (typeof require === 'function') {
  try {
    require('node:path');
  } catch {
    globalThis.require ??= process.getBuiltinModule('node:module').createRequire(import.meta.url);
  }
}
export {};
`;

/** Makes the library's files, given by their paths in `dist/`, load that file before any of those packages. */
export function supplyRequireInBundles(library: string[]): void {
  writeFileSync(join(DIST, FILE), CODE);
  writeFileSync(join(DIST, 'empty.js'), 'export {};\n');
  for (const path of library) {
    const code = readFileSync(join(DIST, path), 'utf8').replace(
      new RegExp(`import\\(${PACKAGES}\\)`, 'g'),
      (load) => `import(${SPECIFIER}).then(() => ${load})`,
    );
    const loadsAtOnce = new RegExp(`from ${PACKAGES}`).test(code);
    writeFileSync(join(DIST, path), loadsAtOnce ? `import ${SPECIFIER};\n${code}` : code);
  }
}
