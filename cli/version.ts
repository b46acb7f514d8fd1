import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../generator/paths.js';

/** Returns the version of the installed package, which the command also gives as its own to servers and clients. */
export function readVersion(): string {
  return (JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { version: string }).version;
}
