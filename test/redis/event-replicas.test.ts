import assert from 'node:assert/strict';
import { it } from 'node:test';
import { subscribe } from 'mcpwright/events';
import { httpTransport } from 'mcpwright/node';
import { MODES, posted, range, read, startReceiver } from '../events/world.js';
import { testClient, until } from '../support/pair.js';
import { redisSkip } from '../support/redis.js';
import { ownRedis, spawnReplica, succeeds } from './world.js';

const EVENTS = 10_000;

it(
  'misses none of 10,000 events in any mode when one of three replicas is killed',
  { skip: redisSkip },
  async (t) => {
    const { url } = await ownRedis(t);
    const { origin, receiver } = await startReceiver(t);
    const replicas = await Promise.all(
      range(3).map(() => spawnReplica(t, { url, origin }, 'event-replica.ts')),
    );
    const transports = replicas.map((replica) =>
      httpTransport(replica.url, { headers: { authorization: 'Bearer ada' } }),
    );
    t.after(() => Promise.all(transports.map((transport) => transport.close())));
    /** A client whose requests go to each replica in turn, the dead one included. */
    function balanced(turn = 0) {
      const transport = {
        ...transports[0],
        kind: 'http',
        credential: () => undefined,
        close: async () => {},
      };
      transport.send = (call) => transports[turn++ % 3].send(call);
      return testClient(t, transport, { onWarning() {} });
    }

    // There is a stream on each replica, and the one that is killed is the one that delivers the webhook.
    const subscriptions = [...MODES, 'push', 'push'].map((mode, index) => ({
      mode,
      turn: [0, 0, 0, 1, 2][index],
    }));
    const readers = [];
    for (const { mode, turn } of subscriptions)
      readers.push(
        read(
          await subscribe(
            balanced(turn),
            posted,
            { channel: mode },
            { mode, receiver, minPollMs: 5, onGap: assert.fail },
          ),
        ),
      );

    const producer = balanced();
    async function post(from, count) {
      for (let at = from; at < from + count; at += 100)
        await succeeds(async () => !(await producer.callTool('post', { numbers: range(100, at) })).isError);
    }
    await post(0, 2000);
    const victim = await until(() => replicas.find(({ lines }) => lines.includes('webhook')));
    const posting = post(2000, EVENTS - 2000);
    const hooked = readers[MODES.indexOf('webhook')];
    await until(() => hooked.received.length > 1000);
    assert.ok(victim.lines.includes('push') && hooked.received.length < EVENTS);
    victim.child.kill('SIGKILL');
    await posting;

    for (const { received } of readers) {
      await until(() => received.length >= EVENTS, {
        patienceMs: 120_000,
        describe: () => `all events, with ${received.length}`,
      });
      assert.deepEqual(
        received.map(({ data }) => data.n).sort((a, b) => a - b),
        range(EVENTS),
      );
    }
    for (const survivor of replicas.filter((replica) => replica !== victim)) {
      survivor.child.stdin.end();
      assert.equal((await survivor.closed)[0], 0);
      // On a loaded machine, a survivor too may lose so short a lock.
      assert.doesNotMatch(survivor.stderr(), /^mcpwright: (?!.*\block\b)/im);
    }
  },
);
