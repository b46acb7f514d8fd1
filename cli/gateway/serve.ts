import { realpathSync } from 'node:fs';
import { delimiter } from 'node:path';
import { mountAll, type MountedServers, type ServerEntry } from 'mcpwright/agents';
import { serveHttp, serveStdio } from 'mcpwright/bridge';
import { Server } from 'mcpwright/server';
import { redactorFor, type Redactor } from '../../agents/redactor.js';
import { InputError, messageOf } from '../../generator/input-error.js';
import { pluralize, printError } from '../print.js';
import { readEntries, upstreamOptions } from '../terminal/config.js';
import { SIGNALS, timeouts } from '../terminal/connect.js';
import { ExitCode } from '../terminal/failures.js';
import { oneLine } from '../terminal/layout.js';
import type { LoginOptions } from '../terminal/login.js';
import { readVersion } from '../version.js';
import { httpOptionsFrom, type HttpFlags } from './http-options.js';

export interface ServeOptions extends HttpFlags, Pick<LoginOptions, 'login'> {
  config: string;
  timeout?: number;
  'allow-insecure-http'?: boolean;
}

/** The variable that lists the configs of the gateways above this process. */
const CONFIGS_ABOVE = 'MCPWRIGHT_GATEWAY_CONFIGS';
const MAX_LOG_LINE_LENGTH = 64 * 1024;

/** A user who adds the gateway to the very config that it serves would otherwise start gateways without end. */
function guardAgainstLoop(entries: ServerEntry[], config: string): ServerEntry[] {
  const above = process.env[CONFIGS_ABOVE]?.split(delimiter) ?? [];
  const own = encodeURIComponent(realpathSync(config));
  if (above.includes(own))
    throw new InputError(
      `${config} lists the gateway that serves it. Keep its servers in a file of their own.`,
    );
  const chain = { [CONFIGS_ABOVE]: [...above, own].join(delimiter) };
  return entries.map((entry) =>
    entry.type === 'stdio' ? { ...entry, env: { ...entry.env, ...chain } } : entry,
  );
}

/** Passes on the servers' logs by whole lines, so that no secret is cut in two before it is hidden. */
function logForwarder(redactor: Redactor): (text: string, server: string) => void {
  const unfinished = new Map<string, string>();
  return (text, server) => {
    const lines = ((unfinished.get(server) ?? '') + text).split(/\r?\n/);
    unfinished.set(server, lines.at(-1)!.length > MAX_LOG_LINE_LENGTH ? '' : lines.pop()!);
    for (const line of lines) printError(`[${server}] ${redactor.inData(line)}`);
  };
}

/** A process that just exits only asks its servers to end, which a hung one does not do. A second signal does not wait. */
function stopOnSignals(stop: () => Promise<void>): void {
  let isStopping = false;
  function onSignal(name: NodeJS.Signals): void {
    if (isStopping) process.exit(ExitCode.interrupted);
    isStopping = true;
    void stop().finally(() => process.exit(name === 'SIGTERM' ? 0 : ExitCode.interrupted));
  }
  for (const name of SIGNALS) process.on(name, onSignal);
}

function summarize({ servers }: MountedServers): string {
  const states = Object.values(servers).filter(({ status }) => status !== 'disabled');
  const names = states.filter(({ status }) => status === 'connected').map(({ name }) => name);
  return `Connected to ${names.length} of ${pluralize(states.length, 'server')}${names.length > 0 ? `: ${names.join(', ')}` : ''}.`;
}

export async function runServe(options: ServeOptions): Promise<void> {
  const http = httpOptionsFrom(options);
  const entries = readEntries(options.config);
  const redactor = redactorFor(entries);
  const log = (message: string): void => printError(oneLine(redactor.inMessage(message)));
  const warn = (message: string): void => log(`Warning: ${message}`);
  const gateway = new Server({
    name: 'mcpwright',
    version: readVersion(),
    onError: (error, reference) => log(`Error ${reference}: ${messageOf(error)}`),
  });
  const mounted = mountAll(gateway, guardAgainstLoop(entries, options.config), {
    ...timeouts(options.timeout),
    ...upstreamOptions(options, warn),
    onStderr: logForwarder(redactor),
  });
  try {
    if (!Object.values(mounted.servers).some(({ client }) => client))
      throw new InputError(`The config ${options.config} has no server that can be used.`);
    const serving = http
      ? await serveHttp(gateway, http)
      : await serveStdio(gateway, { onClose: mounted.close });
    stopOnSignals(() => serving.close().finally(mounted.close));
    if ('url' in serving) printError(`Serving on ${serving.url}`);
  } catch (error) {
    await mounted.close();
    // This is how `serveHttp` refuses a malformed host or origin.
    throw error instanceof TypeError
      ? new InputError(
          error.message.replace(
            /^allowed(Host|Origin)s/,
            (_, what: string) => `--allow-${what.toLowerCase()}`,
          ),
        )
      : error;
  }
  await mounted.ready;
  // A server is still connecting only if the gateway was closed first.
  if (Object.values(mounted.servers).every(({ status }) => status !== 'connecting'))
    printError(summarize(mounted));
}
