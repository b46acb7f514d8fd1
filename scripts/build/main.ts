import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bundledExtensions, pinToTakeFrom } from '../../generator/load.js';
import { inFolder } from '../../generator/output/files.js';
import { shipSources } from '../../generator/package/sources.js';
import { SHIPPED_SCHEMAS_DIR } from '../../generator/paths.js';
import { readLock } from '../../generator/schema/lock.js';
import { cacheSchema, resolvePin } from '../../generator/schema/resolve.js';
import { adaptLibrary } from './adapt.js';
import { bundleCommand, bundleLibrary } from './bundles.js';
import { declarations } from './declarations.js';
import { DIST, entryPoints } from './entries.js';
import { notices } from './notices.js';

rmSync(DIST, { recursive: true, force: true });
mkdirSync(DIST);

const [metafile, types, library] = await Promise.all([
  bundleCommand(),
  declarations(Object.values(entryPoints)),
  bundleLibrary(),
]);
const copied = await adaptLibrary(types);
const shipped = [
  ...Object.keys({ ...metafile.inputs, ...library.inputs, ...copied.inputs }),
  ...shipSources().filter((path) => path.endsWith('ts')),
];
for (const [path, text] of inFolder('types', types).set('THIRD-PARTY-NOTICES.txt', notices(shipped))) {
  mkdirSync(dirname(join(DIST, path)), { recursive: true });
  writeFileSync(join(DIST, path), text);
}

const lock = readLock();
const taken = [...bundledExtensions()].flatMap(
  ([name, document]) => pinToTakeFrom(lock, name, document) ?? [],
);
for (const pin of [lock, ...taken]) {
  cacheSchema(pin, await resolvePin(pin, lock.revision), SHIPPED_SCHEMAS_DIR);
}
