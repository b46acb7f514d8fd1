import { callMessage, checkList, checkQuote, LIST } from './messages.js';
import {
  format,
  interleave,
  keepBusy,
  median,
  percentile,
  printHeader,
  printRow,
  summarize,
} from './statistics.js';
import { MOUNTED, SERVERS, start, type ServerName, type Subject } from './subjects.js';

/** Many short turns, since a shared machine's speed drifts from one second to the next. BENCH_ROUNDS sets how many. */
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 21);
const SECONDS = 0.5;
/** Long enough for the slower servers' code to be optimised too. */
export const WARM_UP_SECONDS = 4;

type Work = (subject: Subject, n: number) => Promise<void>;

export const call =
  (tools?: number): Work =>
  async (subject, n) =>
    checkQuote(await subject.send(callMessage(n, tools)), n);
const list: Work = async (subject) => checkList(await subject.send(LIST));

export interface Sample {
  /** For each second of the server's CPU time. */
  rate: number;
  p99: number;
}

export async function sample(
  subject: Subject,
  work: Work,
  inFlight: number,
  seconds = SECONDS,
): Promise<Sample> {
  const before = await subject.usage();
  const latencies = await keepBusy((n) => work(subject, n), inFlight, seconds);
  return {
    rate: latencies.length / ((await subject.usage()).cpuSeconds - before.cpuSeconds),
    p99: percentile(latencies, 0.99),
  };
}

interface Load {
  /** The heading of its column in the table of shares. */
  name: string;
  label: string;
  transport: 'stdio' | 'http';
  work: Work;
  inFlight: number;
}

const LOADS: Load[] = [
  {
    name: 'stdio call',
    label: 'stdio `tools/call`, 64 in flight',
    transport: 'stdio',
    work: call(),
    inFlight: 64,
  },
  {
    name: 'HTTP call',
    label: 'HTTP `tools/call`, 32 connections',
    transport: 'http',
    work: call(),
    inFlight: 32,
  },
  {
    name: 'HTTP list',
    label: 'HTTP `tools/list`, 32 connections',
    transport: 'http',
    work: list,
    inFlight: 32,
  },
];

/** The figure of each server in each round. */
type Figures<Name extends string> = Record<Name, number[]>;

async function measure<Name extends ServerName | typeof MOUNTED>(
  names: readonly Name[],
  { transport, work, inFlight }: Load,
): Promise<Record<keyof Sample, Figures<Name>>> {
  const running = await interleave(names, 1, (name) => start(name, transport));
  const subjectOf = (name: Name): Subject => running[name][0] as Subject;
  await interleave(names, 1, (name) => sample(subjectOf(name), work, inFlight, WARM_UP_SECONDS));
  const samples = await interleave(names, ROUNDS, (name) => sample(subjectOf(name), work, inFlight));
  await interleave(names, 1, (name) => subjectOf(name).stop());
  const pick = (key: keyof Sample) =>
    Object.fromEntries(names.map((name) => [name, samples[name].map((each) => each[key])])) as Figures<Name>;
  return { rate: pick('rate'), p99: pick('p99') };
}

/** Ratios are taken within each round, so that the machine's drift cancels out. */
export function ratios(ours: number[], theirs: number[]): number[] {
  return ours.map((figure, round) => figure / theirs[round]!);
}

function bestPeer({ official, tmcp }: Figures<'official' | 'tmcp'>, best: typeof Math.max): number[] {
  return official.map((figure, round) => best(figure, tmcp[round]!));
}

function printComparison(
  label: string,
  figures: Figures<ServerName>,
  baseline: number[],
  unit: string,
): void {
  printRow(
    label,
    ...SERVERS.map((name) => summarize(figures[name])),
    `${format(median(ratios(figures.mcpwright, baseline)))} ${unit}`,
  );
}

const FLOOR_AND_OURS = ['floor', 'mcpwright', 'mcpwright-middleware'] as const;

/** `rates` has one entry for each of `LOADS`. */
function printShares(rates: Figures<(typeof FLOOR_AND_OURS)[number]>[]): void {
  printHeader(
    'Share of the floor',
    "Share of the floor's calls per CPU second",
    ...LOADS.map(({ name }) => name),
  );
  printRow('No middleware', ...rates.map((rate) => summarize(ratios(rate.mcpwright, rate.floor))));
  printRow(
    'One middleware',
    ...rates.map((rate) => summarize(ratios(rate['mcpwright-middleware'], rate.floor))),
  );
}

export async function compareServers(): Promise<void> {
  printHeader('Servers', '', ...SERVERS, 'mcpwright is');
  const rates = [];
  for (const load of LOADS) {
    const { rate, p99 } = await measure(SERVERS, load);
    printComparison(`${load.label}, per CPU second`, rate, bestPeer(rate, Math.max), 'times the faster peer');
    printComparison(`${load.label}, p99 in ms`, p99, bestPeer(p99, Math.min), 'of the faster peer');
    rates.push(rate);
  }
  printShares(rates);
}

/** Measures only the floor and our two servers, which is quicker when tuning. */
export async function compareWithFloor(): Promise<void> {
  const rates = [];
  for (const load of LOADS) rates.push((await measure(FLOOR_AND_OURS, load)).rate);
  printShares(rates);
}

export async function compareMounted(): Promise<void> {
  const loads = LOADS.filter(({ work }) => work !== list);
  const costs = [];
  for (const load of loads) {
    const { rate } = await measure(['mcpwright', MOUNTED], load);
    costs.push(summarize(ratios(rate.mcpwright, rate[MOUNTED])));
  }
  printHeader('Mounted in the same process', '', ...loads.map(({ name }) => name));
  printRow("CPU time, as a multiple of a direct call's", ...costs);
}

async function coldStart(name: ServerName): Promise<number> {
  const began = performance.now();
  const subject = await start(name, 'stdio', { metered: false });
  await list(subject, 0);
  await call()(subject, 1);
  const elapsed = performance.now() - began;
  await subject.stop();
  return elapsed;
}

export async function compareStarts(): Promise<void> {
  printHeader('Start-up', '', ...SERVERS, 'mcpwright is');
  const times = await interleave(SERVERS, 41, coldStart);
  printComparison('Spawn, list and first call, in ms', times, times.floor, 'of the floor');
}
