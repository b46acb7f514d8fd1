import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, describe, it } from 'node:test';
import { RefusalCode } from 'mcpwright';
import { subscribe } from 'mcpwright/events';
import { redisEvents } from 'mcpwright/redis';
import { eventContract } from '../events/contract.js';
import {
  ADA,
  eventServer,
  hook,
  MODES,
  pollOnce,
  posted,
  range,
  read,
  startEndpoint,
  startReceiver,
} from '../events/world.js';
import { connect, until } from '../support/pair.js';
import { redisSkip, startRedis } from '../support/redis.js';
import { startCluster } from './cluster.js';
import { ownRedis, PATIENT, succeeds } from './world.js';

describe('events on Redis', { skip: redisSkip }, async () => {
  if (redisSkip) return;
  const redis = await startRedis();
  after(() => redis.stop());
  const ownOptions = () => ({ ...PATIENT, namespace: crypto.randomUUID() });

  eventContract(() => redisEvents(redis.url, ownOptions()));

  /** Subscribes in every mode on one replica, and emits on a process that serves nothing. */
  async function checkSharing(t, url) {
    const { origin, receiver } = await startReceiver(t);
    const settings = { backend: redisEvents(url, ownOptions()), unsafeAllowOrigins: [origin] };
    const client = connect(t, eventServer(settings).server, { auth: ADA });
    const readers = [];
    for (const mode of MODES)
      readers.push(read(await subscribe(client, posted, {}, { mode, receiver, minPollMs: 5 })));
    await eventServer(settings).emit(range(50));
    for (const reader of readers) assert.deepEqual(await reader.numbers(50), range(50));
    await client.close();
  }

  it('takes events from a process that serves nothing', (t) => checkSharing(t, redis.url));

  it('works on a cluster', async (t) => {
    const cluster = await startCluster();
    t.after(() => cluster.stop());
    await checkSharing(t, cluster.url);
  });

  it('works on Valkey, for a user who may not publish', { skip: !process.env.VALKEY_SERVER }, async (t) => {
    const { admin, port } = await ownRedis(t, { path: process.env.VALKEY_SERVER });
    await admin.acl('SETUSER', 'app', 'on', '>secret', '~mcpwright:*', 'resetchannels', '+@all');
    await checkSharing(t, `redis://app:secret@127.0.0.1:${port}`);
  });

  it('keeps a waiting retry as a delayed job, which another replica carries out', async (t) => {
    const { url, admin } = await ownRedis(t);
    const endpoint = await startEndpoint(t, () => 500);
    const settings = {
      backend: redisEvents(url, PATIENT),
      unsafeAllowOrigins: [endpoint.origin],
      retryDelaysMs: Array(100).fill(500),
    };
    const first = eventServer(settings);
    const client = connect(t, first.server, { auth: ADA });
    await hook(client, endpoint.url);
    await first.emit([0]);
    await until(
      async () => endpoint.posts.length && (await admin.zcard('mcpwright:test:deliveries:delayed')),
    );
    await client.close();
    endpoint.statusFor = () => 204;
    const second = connect(t, eventServer(settings).server);
    await until(() => endpoint.posts.at(-1).status === 204);
    assert.equal(new Set(endpoint.posts.map(({ headers }) => headers['webhook-id'])).size, 1);
    assert.equal(endpoint.challenges.length, 1);
    await second.close();
  });

  it('refuses an emit during an outage, goes on after it, and tells of data that Redis has lost', async (t) => {
    const own = await ownRedis(t);
    const { origin, receiver } = await startReceiver(t, { ttlMs: 1000 });
    const { server, handle } = eventServer({
      backend: redisEvents(own.url, PATIENT),
      unsafeAllowOrigins: [origin],
    });
    const client = connect(t, server, { auth: ADA, onWarning() {} });
    const gaps = new Set();
    const readers = [];
    for (const mode of MODES)
      readers.push(
        read(
          await subscribe(client, posted, {}, { mode, receiver, minPollMs: 5, onGap: () => gaps.add(mode) }),
        ),
      );
    await own.halt();
    await assert.rejects(handle.emit({ n: -1 }), { code: RefusalCode.Unavailable });
    await own.resume();
    await succeeds(() => handle.emit({ n: 0 }).then(() => true));
    for (const reader of readers) assert.deepEqual(await reader.numbers(1), [0]);
    assert.deepEqual([...gaps], []);

    await own.admin.flushall();
    await handle.emit({ n: 1 });
    for (const reader of readers) assert.deepEqual(await reader.numbers(2), [0, 1]);
    await until(() => gaps.size === MODES.length);
    await client.close();
  });

  it('delivers from what format 1 stored, and leaves a later format alone', async (t) => {
    const { url, admin } = await ownRedis(t);
    const endpoint = await startEndpoint(t);
    const stored = JSON.parse(
      readFileSync(new URL('fixtures/events-v1.json', import.meta.url), 'utf8').replaceAll(
        'ORIGIN',
        endpoint.origin,
      ),
    );
    const settings = { backend: redisEvents(url, PATIENT), unsafeAllowOrigins: [endpoint.origin] };
    for (const command of stored)
      await admin.call(...command.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))));
    const { server } = eventServer(settings);
    const client = connect(t, server, { auth: ADA });
    await until(() => endpoint.posts.length === 2);
    const [pending, unread] = endpoint.posts.toSorted((a, b) => a.body.data.n - b.body.data.n);
    assert.deepEqual([pending.headers['webhook-id'], unread.body.data.n], ['msg_stored', 2]);
    assert.equal((await pollOnce(client, { cursor: '1767225600000-1' })).events.length, 1);

    const { id } = await hook(client, endpoint.url, { arguments: { channel: 'ops' } });
    const key = `mcpwright:test:events:webhook:${id}`;
    await admin.hset(key, 'record', '{"version":2}');
    await assert.rejects(hook(client, endpoint.url, { arguments: { channel: 'ops' } }), /Internal error/);
    assert.match(server.errors[0].error.message, /has the format 2/);
    assert.equal(await admin.hget(key, 'record'), '{"version":2}');
    await client.close();
  });
});
