import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request, type ClientRequest } from 'node:http';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import type { Message } from './messages.js';

export const SERVERS = ['floor', 'official', 'tmcp', 'mcpwright', 'mcpwright-middleware'] as const;
export type ServerName = (typeof SERVERS)[number];
/** The same tools as `mcpwright` has, on a server that is mounted in its process. */
export const MOUNTED = 'mcpwright-mounted';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** Inside the package, so that `mcpwright` means its build and the other imports its dependencies. */
export const SCRATCH = `${ROOT}.tmp/bench`;

/** Subjects run as plain JavaScript, with no loader in their start-up time. */
export async function compileSubjects(): Promise<void> {
  const entryPoints = [
    ...[...SERVERS, MOUNTED, 'older', 'meter'].map((name) => `${ROOT}bench/servers/${name}.ts`),
    `${ROOT}bench/clients/run.ts`,
    `${ROOT}bench/tasks/replica.ts`,
    `${ROOT}bench/events/official.ts`,
    `${ROOT}bench/events/mcpwright.ts`,
  ];
  await build({
    entryPoints,
    outdir: SCRATCH,
    bundle: true,
    packages: 'external',
    tsconfigRaw: {},
    // The package's `sideEffects` would drop the meter.
    ignoreAnnotations: true,
    format: 'esm',
    platform: 'node',
  });
}

export interface Usage extends NodeJS.MemoryUsage {
  cpuSeconds: number;
}

/** A server in a child process, reached with no SDK on this side. */
export interface Subject {
  readonly url: string;
  /** Resolves to the result. */
  send(message: Message): Promise<unknown>;
  usage(collectGarbage?: boolean): Promise<Usage>;
  stop(): Promise<void>;
}

let nextId = 0;

function overStdio(child: ChildProcessWithoutNullStreams): Subject['send'] {
  const pending = new Map<number, (result: unknown) => void>();
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, result, error } = JSON.parse(line) as { id: number; result?: unknown; error?: unknown };
    pending.get(id)?.(result ?? error);
    pending.delete(id);
  });
  return (message) =>
    new Promise((resolve) => {
      pending.set(++nextId, resolve);
      child.stdin.cork();
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: nextId, ...message })}\n`);
      setImmediate(() => child.stdin.uncork());
    });
}

/** `session` holds the headers of an older client, which stand in place of this revision's. */
export function post(url: string, message: Message, agent: Agent | false, session?: object): ClientRequest {
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...(session ?? {
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': message.method,
      ...(message.params.name !== undefined && { 'mcp-name': message.params.name }),
    }),
  };
  return request(url, { method: 'POST', headers, agent }).end(
    JSON.stringify({ jsonrpc: '2.0', id: ++nextId, ...message }),
  );
}

export function overHttp(url: string, agent: Agent, session?: object): Subject['send'] {
  return (message) =>
    new Promise((resolve, reject) => {
      post(url, message, agent, session)
        .on('error', reject)
        .on('response', (response) => {
          let body = '';
          response.setEncoding('utf8').on('data', (text: string) => (body += text));
          response.on('end', () => {
            const { result, error } = JSON.parse(body.slice(body.indexOf('{'))) as {
              result?: unknown;
              error?: unknown;
            };
            resolve(result ?? error);
          });
        });
    });
}

/** Returns the means to meter a child that has just started, and to stop it. */
export function controlsOf(child: ChildProcess, agent: Agent): Pick<Subject, 'usage' | 'stop'> {
  const exited = once(child, 'exit');
  return {
    async usage(collectGarbage = false) {
      child.send(collectGarbage);
      return (await once(child, 'message'))[0] as Usage;
    },
    async stop() {
      agent.destroy();
      child.kill();
      await exited;
    },
  };
}

export async function start(
  name: ServerName | typeof MOUNTED,
  transport: 'stdio' | 'http',
  { tools = 20, metered = true } = {},
): Promise<Subject> {
  const flags = metered ? ['--expose-gc', ...(process.env.BENCH_NODE_FLAGS?.split(' ') ?? [])] : [];
  const child = spawn(process.execPath, [...flags, `${SCRATCH}/servers/${name}.js`, transport], {
    env: { ...process.env, TOOLS: String(tools) },
    stdio: ['pipe', 'pipe', 'inherit', ...(metered ? ['ipc' as const] : [])],
  }) as ChildProcessWithoutNullStreams;
  const url = transport === 'http' ? String(await once(child.stdout, 'data')).trim() : '';
  const agent = new Agent({ keepAlive: true });
  return { url, send: url ? overHttp(url, agent) : overStdio(child), ...controlsOf(child, agent) };
}
