// `npm run bench` runs the whole report, and `npm run bench -- servers growth` the named parts. The output is Markdown.
import { availableParallelism, cpus } from 'node:os';
import { compareSizes } from './bundle-size.js';
import { compareClients } from './clients.js';
import { showCodegen } from './codegen.js';
import { compareEvents } from './events.js';
import { compareGateways } from './gateway.js';
import { showGrowth } from './growth.js';
import { compareMounted, compareServers, compareStarts, compareWithFloor } from './servers.js';
import { compileSubjects } from './subjects.js';
import { compareTasks } from './tasks.js';
import { compareTypeChecks } from './type-check.js';

const REPORT: Record<string, () => Promise<void>> = {
  servers: compareServers,
  start: compareStarts,
  clients: compareClients,
  growth: showGrowth,
  gateway: compareGateways,
  mounted: compareMounted,
  tasks: compareTasks,
  events: compareEvents,
  size: compareSizes,
  types: compareTypeChecks,
  codegen: showCodegen,
};
/** `share` runs only when it is named, since `servers` prints its table too. */
const PARTS: typeof REPORT = { ...REPORT, share: compareWithFloor };

const named = process.argv.slice(2);
const unknown = named.find((name) => !Object.hasOwn(PARTS, name));
if (unknown)
  throw new Error(`There is no part "${unknown}". The parts are: ${Object.keys(PARTS).join(', ')}.`);

console.log(
  `Node ${process.version} on ${availableParallelism()} cores of ${cpus()[0]?.model}. Medians, ± half the interquartile range.`,
);
await compileSubjects();
for (const name of named.length > 0 ? named : Object.keys(REPORT)) await PARTS[name]!();
