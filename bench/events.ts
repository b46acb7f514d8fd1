import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Command, Mode } from './events/workload.js';
import { format, interleave, median, printHeader, printRow, summarize } from './statistics.js';
import { SCRATCH } from './subjects.js';

const SUBJECTS = ['official', 'mcpwright'] as const;
type SubjectName = (typeof SUBJECTS)[number];

interface Workload {
  readonly mode: Mode;
  readonly subscribers: number;
  /** How many events are emitted in a row. The next ones follow once every subscriber has read these. */
  readonly burst: number;
}

const WORKLOADS: readonly Workload[] = [
  { mode: 'push', subscribers: 1, burst: 100 },
  { mode: 'push', subscribers: 50, burst: 100 },
  { mode: 'push', subscribers: 50, burst: 1 },
  { mode: 'poll', subscribers: 50, burst: 100 },
  { mode: 'webhook', subscribers: 5, burst: 100 },
];
const ROUNDS = 5;
const ROUND_MS = 1500;

interface Pair {
  readonly server: ChildProcess;
  readonly client: ChildProcess;
}

async function tell<Name extends keyof Command>(
  child: ChildProcess,
  name: Name,
  ...args: Parameters<Command[Name]>
): Promise<Awaited<ReturnType<Command[Name]>>> {
  child.send([name, ...args]);
  const [[answer]] = await once(child, 'message', { signal: AbortSignal.timeout(60_000) });
  return answer;
}

/** Returns the events that were delivered for each second of processor time, on either side. */
async function measure(
  { server, client }: Pair,
  { subscribers, burst }: Workload,
): Promise<Record<keyof Pair, number>> {
  const usage = (): Promise<[number, number]> =>
    Promise.all([tell(server, 'cpuSeconds'), tell(client, 'cpuSeconds')]);
  const before = await usage();
  let delivered = 0;
  for (const end = performance.now() + ROUND_MS; performance.now() < end; delivered += subscribers * burst)
    await Promise.all([tell(client, 'awaitEvents', subscribers * burst), tell(server, 'emit', burst)]);
  const after = await usage();
  return { server: delivered / (after[0] - before[0]), client: delivered / (after[1] - before[1]) };
}

async function compare(workload: Workload): Promise<void> {
  const start = (subject: SubjectName): ChildProcess =>
    fork(`${SCRATCH}/events/${subject}.js`, { execArgv: [] });
  const pairOf = (subject: SubjectName): Pair => ({ server: start(subject), client: start(subject) });
  const pairs = { official: pairOf('official'), mcpwright: pairOf('mcpwright') };
  try {
    for (const { server, client } of Object.values(pairs)) {
      const url = await tell(server, 'serve', await tell(client, 'receive'));
      await tell(client, 'subscribe', url, workload.mode, workload.subscribers);
    }
    // The first rounds warm the compiler up.
    await interleave(SUBJECTS, 2, (subject) => measure(pairs[subject], workload));
    const samples = await interleave(SUBJECTS, ROUNDS, (subject) => measure(pairs[subject], workload));
    const cells = (['server', 'client'] as const).flatMap((side) => {
      const [theirs = [], ours = []] = SUBJECTS.map((subject) =>
        samples[subject].map((sample) => sample[side]),
      );
      return [summarize(theirs), summarize(ours), `${format(median(ours) / median(theirs))}×`];
    });
    printRow(workload.mode, String(workload.subscribers), String(workload.burst), ...cells);
  } finally {
    for (const { server, client } of Object.values(pairs)) for (const child of [client, server]) child.kill();
  }
}

/** Prints how many events each SDK delivers for a second of processor time, from its own server to its own client. */
export async function compareEvents(): Promise<void> {
  printHeader(
    'Events delivered per CPU second',
    ...['Mode', 'Subscribers', 'Burst'],
    ...['Server', 'Client'].flatMap((side) => [`${side}: official`, `${side}: mcpwright`, 'Ratio']),
  );
  for (const workload of WORKLOADS) await compare(workload);
}
