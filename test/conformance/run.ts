// `npm run conformance` runs every leg of the official suite. `-- server`, for one, runs only that leg.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { build } from 'esbuild';
import { PROTOCOL_VERSION } from 'mcpwright';
import { HOW_TO_GET_NODE22, node22Path } from '../support/node22.js';
import { EXPECTED_ENDINGS, EXPECTED_FAILURES } from './expected.js';
import { judge, type Verdict } from './gate.js';
import { requiredScenarios, runSuite, skillsScenarios } from './suite.js';

const RESULTS = '.tmp/conformance';
const CLIENT_BUNDLE = `${RESULTS}/client.js`;
/** This scenario times the client, which it cannot do while all the others start. So it is judged on a run of its own. */
const TIMED = 'sse-retry';

interface Run {
  node22: string;
  folder: string;
  revision: string;
  select: typeof requiredScenarios;
  /** With BRIDGE set, the fixtures take their transports from `mcpwright/bridge`. */
  env: { BRIDGE: string };
  expectedFailures: Record<string, string>;
}

function stop(message: string): never {
  console.error(message);
  process.exit(1);
}

async function serverLeg({ node22, folder, revision, select, env, expectedFailures }: Run) {
  const { scenarios, runs } = select(node22, 'server', revision);
  const fixture = spawn(process.execPath, ['--import', 'tsx', 'test/conformance/server.ts'], {
    env: { ...process.env, ...env, PORT: '0' },
  });
  process.once('exit', () => fixture.kill('SIGKILL'));
  let stderr = '';
  fixture.stderr.on('data', (chunk) => (stderr += chunk));
  const closed = once(fixture, 'close');
  const { value: url } = await createInterface(fixture.stdout)[Symbol.asyncIterator]().next();
  if (url) for (const args of runs) await runSuite(node22, ['server', '--url', url, ...args], folder);
  const wasRunning = fixture.kill('SIGTERM');
  const [code, signal] = await closed;

  const verdicts = judge({ scenarios, folder, prefix: 'server-', expectedFailures });
  // The server logs each error that it keeps from a client, and no scenario should cause one.
  if (!wasRunning || code !== 0 || stderr) {
    const notes = [
      `It must stay up, log nothing, and exit 0 when told to. It ended with ${code ?? signal}.`,
      stderr,
    ];
    verdicts.push({ name: 'test/conformance/server.ts', scored: false, status: 'failed', notes });
  }
  return { scenarios, verdicts };
}

async function clientLeg({ node22, folder, revision, select, env, expectedFailures }: Run) {
  // Dozens of clients start at once, and a loader in each would take most of the leg's time.
  await build({
    entryPoints: ['test/conformance/client.ts'],
    outfile: CLIENT_BUNDLE,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  // A shell runs the command. The path goes through a variable, so that no character in it means anything.
  const command = `exec "$FIXTURE_NODE" ${CLIENT_BUNDLE}`;
  // Every client starts at once, hence the long timeout.
  const run = (...args: string[]) =>
    runSuite(node22, ['client', '--command', command, '--timeout', '120000', ...args], folder, {
      ...env,
      FIXTURE_NODE: process.execPath,
    });
  const { scenarios, runs } = select(node22, 'client', revision);
  for (const args of runs) await run(...args);
  if (scenarios.some(({ name }) => name === TIMED)) {
    for (const name of readdirSync(folder))
      if (name.startsWith(TIMED)) rmSync(`${folder}/${name}`, { recursive: true });
    await run('--scenario', TIMED, '--spec-version', revision);
  }
  const endingOf = (name: string) => EXPECTED_ENDINGS[name] ?? 'completed';
  const verdicts = judge({ scenarios, folder, prefix: '', expectedFailures, endingOf });
  return { scenarios, verdicts };
}

const PRESENT = { revision: PROTOCOL_VERSION, select: requiredScenarios, env: { BRIDGE: '' } };
const BRIDGED = { revision: '2025-11-25', select: requiredScenarios, env: { BRIDGE: '1' } };
const LEGS = {
  server: { run: serverLeg, ...PRESENT },
  client: { run: clientLeg, ...PRESENT },
  'skills-server': { run: serverLeg, ...PRESENT, select: skillsScenarios },
  'skills-client': { run: clientLeg, ...PRESENT, select: skillsScenarios },
  'bridge-server': { run: serverLeg, ...BRIDGED },
  'bridge-client': { run: clientLeg, ...BRIDGED },
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(LEGS);
if (!chosen.every((leg) => Object.hasOwn(LEGS, leg)))
  stop(`Usage: npm run conformance [-- ${Object.keys(LEGS).join('|')}]`);
const node22 = node22Path() ?? stop(`The conformance suite needs Node 22. ${HOW_TO_GET_NODE22}`);

const count = (verdicts: Verdict[], status: Verdict['status']) =>
  verdicts.filter((it) => it.status === status).length;
const all: Verdict[] = [];
mkdirSync(RESULTS, { recursive: true });

for (const leg of chosen as (keyof typeof LEGS)[]) {
  const folder = `${RESULTS}/${leg}`;
  for (const path of [folder, `${folder}.log`]) rmSync(path, { recursive: true, force: true });
  console.log(`Testing the ${leg} on Node ${process.versions.node}. Results go to ${folder}`);
  const { run, ...era } = LEGS[leg];
  const { scenarios, verdicts } = await run({
    node22,
    folder,
    ...era,
    expectedFailures: EXPECTED_FAILURES[leg],
  });
  for (const { name, status, notes } of verdicts) {
    console.log(`  ${{ passed: 'pass', expected: 'known', failed: 'FAIL' }[status].padEnd(6)}${name}`);
    for (const note of notes) console.log(`          ${note}`);
  }
  const scored = verdicts.filter((verdict) => verdict.scored);
  const ofScored =
    scored.length > 0 ? `, and ${count(scored, 'passed')} of the ${scored.length} that are scored` : '';
  console.log(`The ${leg} passes ${count(verdicts, 'passed')} of ${scenarios.length}${ofScored}.\n`);
  all.push(...verdicts);
}

console.log(`${count(all, 'expected')} known failures are listed in test/conformance/expected.ts`);
console.log(`${count(all, 'passed')} passed, ${count(all, 'failed')} failed`);
process.exitCode = count(all, 'failed') > 0 ? 1 : 0;
