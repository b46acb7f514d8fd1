import { connectAll, type ConnectedClient, type ServerEntry } from 'mcpwright/agents';
import { Client } from 'mcpwright/client';
import type { ClientLimits } from 'mcpwright/client';
import { tasks } from 'mcpwright/tasks';
import { Redactor, redactorFor } from '../../agents/redactor.js';
import { InputError } from '../../generator/input-error.js';
import { printError } from '../print.js';
import { readVersion } from '../version.js';
import { readAddress, type AddressOptions } from './address.js';
import { entriesOwning, readEntries, upstreamOptions } from './config.js';
import { ExitCode, describeFailure, describeServers, type Failure } from './failures.js';
import { truncate, oneLine } from './layout.js';
import type { LoginOptions } from './login.js';
import { transportTo } from './transport.js';

/** The options that `client`, `list` and `call` share. */
export interface ConnectionOptions extends AddressOptions, LoginOptions {
  config?: string;
  timeout?: number;
  json?: boolean;
}

export interface Session {
  client: Client;
  /** This signal aborts when the user interrupts the command. */
  signal: AbortSignal;
  redactor: Redactor;
}

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const MAX_WARNING_LENGTH = 500;
const PARTIAL: Failure = { message: 'A server was left out of a list.', exitCode: ExitCode.connection };

/** Whether a user is there to answer questions. Standard output may be a pipe all the same. */
export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

export function timeouts(seconds: number | undefined): Partial<ClientLimits> {
  if (seconds === undefined) return {};
  if (!(seconds > 0)) throw new InputError('--timeout must be a number of seconds above 0.');
  const ms = Math.ceil(seconds * 1000);
  return { idleTimeoutMs: ms, timeoutMs: ms };
}

/**
 * Which servers of a config a command needs. Without `all` of them it fails. It does the `most` that it can without
 * some, and says so in its exit code. It is content with `any` that has the answer, or needs those `owning` a name.
 */
export type Need = 'all' | 'most' | 'any' | { owning: string };

/** The server or the servers that the options name. */
interface Target {
  readonly redactor: Redactor;
  connect(signal: AbortSignal): Client | Promise<Client>;
  /** Returns the failure that the servers of a config have had, if any. Each was the subject of a warning already. */
  failure?(): Failure | undefined;
  /** Whether one of them has been left out of a list, even if it has answered since. */
  isPartial?(): boolean;
}

function warner(redactor: Redactor): (message: string) => void {
  return (message) =>
    printError(`Warning: ${truncate(oneLine(redactor.inMessage(message)), MAX_WARNING_LENGTH)}`);
}

function oneServer(options: ConnectionOptions): Target {
  const address = readAddress(options);
  const redactor = new Redactor(address);
  const onWarning = warner(redactor);
  const connect = (): Client =>
    new Client({
      name: 'mcpwright',
      version: readVersion(),
      transport: transportTo(address, options, onWarning),
      // A server may list a tool that must run as a task only to clients that can follow one.
      extensions: [tasks()],
      onWarning,
      ...timeouts(options.timeout),
    });
  return { redactor, connect };
}

function manyServers(entries: ServerEntry[], options: ConnectionOptions): Target {
  const redactor = redactorFor(entries);
  let client: ConnectedClient | undefined;
  let isPartial = false;
  return {
    redactor,
    connect: async (signal) =>
      (client = await connectAll(entries, {
        version: readVersion(),
        ...timeouts(options.timeout),
        ...upstreamOptions(options, warner(redactor)),
        // A command lists once, so it waits for a slow server as long as any request would.
        listTimeoutMs: Infinity,
        onServerError: () => (isPartial = true),
        signal,
      })),
    isPartial: () => isPartial,
    failure: () => describeServers(Object.values(client?.servers ?? {})),
  };
}

function targetOf(options: ConnectionOptions, need: Need): Target {
  if (options.config === undefined) return oneServer(options);
  const entries = readEntries(options.config);
  return manyServers(typeof need === 'object' ? entriesOwning(entries, need.owning) : entries, options);
}

/**
 * Runs `work` against the server, and then closes the client. If the server fails, this prints why, sets the exit
 * code and returns undefined.
 */
export async function withServer<T>(
  options: ConnectionOptions,
  work: (session: Session) => Promise<T>,
  need: Need = 'most',
): Promise<T | undefined> {
  const target = targetOf(options, need);
  const { redactor } = target;
  function report({ message, exitCode }: Failure): void {
    printError(`mcpwright: ${redactor.inMessage(message)}`);
    process.exitCode = exitCode;
  }

  // A stdio server has a process group of its own, so Ctrl-C does not reach it. A second Ctrl-C exits without waiting
  // for the server.
  const interrupted = new AbortController();
  const interrupt = () =>
    interrupted.signal.aborted ? process.exit(ExitCode.interrupted) : interrupted.abort();
  for (const name of SIGNALS) process.on(name, interrupt);
  let client: Client | undefined;
  try {
    client = await target.connect(interrupted.signal);
    const result = await work({ client, signal: interrupted.signal, redactor });
    const failure =
      need === 'all' || need === 'most'
        ? (target.failure?.() ?? (target.isPartial?.() ? PARTIAL : undefined))
        : undefined;
    if (failure) report(failure);
    return failure && need === 'all' ? undefined : result;
  } catch (error) {
    // A server that is missing explains more than the "Unknown tool" that follows from it.
    const failure = interrupted.signal.aborted
      ? { message: 'Interrupted.', exitCode: ExitCode.interrupted }
      : ((need === 'any' ? undefined : target.failure?.()) ?? describeFailure(error));
    if (!failure) throw error;
    report(failure);
    return undefined;
  } finally {
    if (redactor.hasChangedData)
      warner(redactor)('the server repeated a credential, and [secret] stands in its place.');
    await client?.close();
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
