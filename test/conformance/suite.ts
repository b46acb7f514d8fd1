import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Scenario } from './gate.js';

const SUITE = fileURLToPath(import.meta.resolve('@modelcontextprotocol/conformance/dist/index.js'));
const LOOPBACK_ONLY = new URL('../support/loopback-only.js', import.meta.url).href;
const LEG_TIMEOUT_MS = 10 * 60_000;

type Side = 'server' | 'client';

/** The scenarios of a leg, and the arguments of each run of the suite that it takes to cover them. */
export interface Selection {
  scenarios: Scenario[];
  runs: string[][];
}

function list(node22: string, leg: Side, ...args: string[]) {
  const listing = execFileSync(node22, [SUITE, 'list', ...args], { encoding: 'utf8' });
  const section = listing.split('\n\n').find((text) => text.toLowerCase().startsWith(`${leg} scenarios`));
  if (!section) throw new Error(`The suite lists no ${leg} scenarios:\n${listing}`);
  return { listing, section };
}

/** The Skills scenarios. `--requirements` hides them, so each is run by its name. */
export function skillsScenarios(node22: string, leg: Side, revision: string): Selection {
  const names = list(node22, leg).section.match(/\bsep-2640-\S+/g);
  if (!names) throw new Error(`The suite lists no ${leg} scenarios for Skills.`);
  return {
    scenarios: names.map((name) => ({ name, scored: false })),
    runs: names.map((name) => ['--scenario', name, '--spec-version', revision, '--force']),
  };
}

/** The scenarios that the suite lists for a revision. Those not scored come last, each tagged with its leg. */
export function requiredScenarios(node22: string, leg: Side, revision: string): Selection {
  const requirements = ['--requirements', revision];
  const { listing, section } = list(node22, leg, ...requirements);
  const scored = section.matchAll(/- (\S+)$/gm);
  const others = listing.matchAll(new RegExp(`- (\\S+) \\[${leg}\\]$`, 'gm'));
  const scenarios = [
    ...Array.from(scored, ([, name]) => ({ name, scored: true })),
    ...Array.from(others, ([, name]) => ({ name, scored: false })),
  ];
  return { scenarios, runs: [requirements] };
}

/** Runs a leg, with its results in `folder` and its output in a log beside it. */
export async function runSuite(node22: string, args: string[], folder: string, env = {}) {
  const log = openSync(`${folder}.log`, 'a');
  const suite = spawn(node22, ['--import', LOOPBACK_ONLY, SUITE, ...args, '-o', folder], {
    stdio: ['ignore', log, log],
    env: { ...process.env, ...env },
    timeout: LEG_TIMEOUT_MS,
  });
  await once(suite, 'exit');
  closeSync(log);
}
