import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { redisBus, redisTasks } from 'mcpwright/redis';
import { until } from '../support/pair.js';
import { startRedis } from '../support/redis.js';
import { taskServer } from '../tasks/world.js';

/** Long enough for a machine under load, in the tests that are not about outages. */
export const PATIENT = { timeoutMs: 20_000 };

/** A replica in this process. */
export function replica(target, name, { redis = PATIENT, server, ...options } = {}) {
  return taskServer(
    { backend: redisTasks(target, redis), ...options },
    { name, bus: redisBus(target, redis), ...server },
  );
}

/** A replica in a process of its own. `lines` gathers what it prints after its URL. */
export async function spawnReplica(t, settings, program = 'replica.ts') {
  const file = fileURLToPath(new URL(program, import.meta.url));
  const child = spawn(process.execPath, ['--import', 'tsx', file, JSON.stringify(settings)]);
  const closed = once(child, 'close');
  t.after(() => child.kill('SIGKILL'));
  const lines = [];
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const printed = once(
    createInterface(child.stdout).on('line', (text) => lines.push(text)),
    'line',
  );
  await Promise.race([printed, closed.then(() => Promise.reject(new Error(stderr)))]);
  return { url: lines.shift(), child, closed, lines, stderr: () => stderr };
}

/** A Redis of the test's own, with a connection to it as `admin`. */
export async function ownRedis(t, settings = {}) {
  const redis = await startRedis(settings);
  const admin = new Redis(redis.url, { retryStrategy: () => 20, maxRetriesPerRequest: null }).on(
    'error',
    () => {},
  );
  t.after(() => (admin.disconnect(), redis.stop()));
  return { ...redis, admin };
}

export const succeeds = (attempt) => until(() => attempt().catch(() => false), { everyMs: 50 });
