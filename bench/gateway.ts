// A call through `mcpwright serve` and through mcp-proxy, from HTTP to the same stdio server. Only the gateway's own
// CPU time counts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { callMessage, checkQuote, LIST, type Message } from './messages.js';
import { ratios, ROUNDS, sample, WARM_UP_SECONDS } from './servers.js';
import { format, interleave, median, printHeader, printRow, summarize } from './statistics.js';
import { controlsOf, overHttp, ROOT, SCRATCH, type Subject } from './subjects.js';

const GATEWAYS = ['mcp-proxy', 'mcpwright'] as const;
type Gateway = (typeof GATEWAYS)[number];

const OLDER = '2025-11-25';
const CONNECTIONS = 32;
const START_ATTEMPTS = 300;
/** mcp-proxy takes several times as long as the servers to reach its full speed. */
const WARM_UPS = 4;

interface Route {
  label: string;
  isClientOlder: boolean;
  upstream: 'mcpwright' | 'older';
}

const ROUTES: Route[] = [
  { label: '2026-07-28 on both sides', isClientOlder: false, upstream: 'mcpwright' },
  { label: `A server of ${OLDER}`, isClientOlder: false, upstream: 'older' },
  { label: `${OLDER} on both sides`, isClientOlder: true, upstream: 'older' },
];

/** mcp-proxy does not tell which port it got for 0. */
async function freePort(): Promise<string> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return String(port);
}

function commandOf(gateway: Gateway, { upstream }: Route, port: string): string[] {
  const server = { command: process.execPath, args: [`${SCRATCH}/servers/${upstream}.js`, 'stdio'] };
  if (gateway === 'mcp-proxy') {
    return [
      `${ROOT}node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs`,
      // Without its store of events for resumption, which our gateway does not keep either.
      ...['--host', '127.0.0.1', '--port', port, '--server', 'stream', '--no-eventStore'],
      ...[
        '--upstreamProtocol',
        upstream === 'older' ? 'legacy' : 'modern',
        '--',
        server.command,
        ...server.args,
      ],
    ];
  }
  const config = `${SCRATCH}/gateway.json`;
  writeFileSync(config, JSON.stringify({ mcpServers: { shop: server } }));
  return [`${ROOT}dist/cli.js`, 'serve', '--config', config, '--port', port];
}

/** Makes the older handshake, and returns the headers of the session's requests. */
async function openSession(url: string): Promise<Record<string, string>> {
  const send = async (message: object, headers = {}): Promise<Headers> => {
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      },
      body: JSON.stringify({ jsonrpc: '2.0', ...message }),
    });
    await response.text();
    return response.headers;
  };
  const params = {
    protocolVersion: OLDER,
    capabilities: {},
    clientInfo: { name: 'bench', version: '1.0.0' },
  };
  const opened = await send({ id: 0, method: 'initialize', params });
  const session = { 'mcp-protocol-version': OLDER, 'mcp-session-id': opened.get('mcp-session-id')! };
  await send({ method: 'notifications/initialized' }, session);
  return session;
}

async function start(gateway: Gateway, route: Route): Promise<Subject> {
  const port = await freePort();
  const flags = [
    '--import',
    `${SCRATCH}/servers/meter.js`,
    ...(process.env.BENCH_NODE_FLAGS?.split(' ') ?? []),
  ];
  const child = spawn(process.execPath, [...flags, ...commandOf(gateway, route, port)], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const url = `http://127.0.0.1:${port}/mcp`;
  const agent = new Agent({ keepAlive: true });
  const controls = controlsOf(child, agent);
  for (let attempt = 1; !(await overHttp(url, agent)(LIST).catch(() => undefined)); attempt++) {
    if (attempt === START_ATTEMPTS)
      await controls.stop().then(() => Promise.reject(new Error(`${gateway} did not start.`)));
    await sleep(100);
  }
  const send = overHttp(url, agent, route.isClientOlder ? await openSession(url) : undefined);
  const adapt = ({ method, params: { name, _meta, ...params } }: Message): Message => ({
    method,
    params: {
      name: gateway === 'mcpwright' ? `shop_${name}` : name,
      ...params,
      ...(!route.isClientOlder && { _meta }),
    },
  });
  return { url, send: (message) => send(adapt(message)), ...controls };
}

export async function compareGateways(): Promise<void> {
  printHeader('Gateway', '`tools/call` from HTTP to stdio, per CPU second', ...GATEWAYS, 'mcpwright is');
  const call = async (subject: Subject, n: number): Promise<void> =>
    checkQuote(await subject.send(callMessage(n)), n);
  for (const route of ROUTES) {
    const running = await interleave(GATEWAYS, 1, (gateway) => start(gateway, route));
    const rate = async (gateway: Gateway, seconds?: number): Promise<number> =>
      (await sample(running[gateway][0]!, call, CONNECTIONS, seconds)).rate;
    try {
      await interleave(GATEWAYS, 1, (gateway) => rate(gateway, WARM_UPS * WARM_UP_SECONDS));
      const rates = await interleave(GATEWAYS, ROUNDS, rate);
      const times = format(median(ratios(rates.mcpwright, rates['mcp-proxy'])));
      printRow(route.label, ...GATEWAYS.map((gateway) => summarize(rates[gateway])), `${times} times`);
    } finally {
      await interleave(GATEWAYS, 1, (gateway) => running[gateway][0]!.stop());
    }
  }
}
