// What the two processes of either SDK have in common. The benchmark drives them over IPC.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { z } from 'zod';

export type Mode = 'poll' | 'push' | 'webhook';

/** What a subject can be told to do. Each process is told only what belongs to its side. */
export interface Peer {
  /** Starts the client's side, and returns the origin of its webhook receiver. */
  receive(): Promise<string>;
  /** Starts the server, and returns its URL. */
  serve(receiverOrigin: string): Promise<string>;
  emit(count: number): Promise<void>;
  subscribe(url: string, mode: Mode, count: number): Promise<void>;
}

export type Command = Peer & { awaitEvents(count: number): Promise<void>; cpuSeconds(): number };

export const NAME = 'incident.created';
export const POLL_MS = 50;
export const input = z.object({ service: z.string(), subscriber: z.number() });
export const payload = z.object({
  id: z.number(),
  service: z.string(),
  severity: z.enum(['P1', 'P2']),
  title: z.string(),
});

let emitted = 0;

export function nextIncident(): z.infer<typeof payload> {
  return {
    id: emitted++,
    service: 'checkout',
    severity: 'P1',
    title: 'The pool of database connections is exhausted',
  };
}

export async function listen(listener: RequestListener): Promise<string> {
  const server = createServer({ keepAliveTimeout: 60_000 }, listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

let owed = 0;
let onSettled: (() => void) | undefined;

export async function consume(subscription: AsyncIterable<{ data: Record<string, unknown> }>): Promise<void> {
  for await (const { data } of subscription) {
    if (data.service !== 'checkout') throw new Error('An event has the wrong data.');
    if (--owed === 0) onSettled?.();
  }
}

export function obey(peer: Peer): void {
  const commands: Command = {
    ...peer,
    awaitEvents: (count) =>
      new Promise((resolve) => ((owed += count) <= 0 ? resolve() : (onSettled = resolve))),
    cpuSeconds() {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1e6;
    },
  };
  process.on('message', async ([name, ...args]: [keyof Command, ...unknown[]]) =>
    process.send?.([await Reflect.apply(commands[name], commands, args)]),
  );
}
