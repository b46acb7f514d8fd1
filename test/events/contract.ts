// What every backend must do, in every mode.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  addEvent,
  ForbiddenError,
  NotFoundError,
  ResourceExhaustedError,
  UnsubscribeEventsRequest,
} from 'mcpwright/events';
import { z } from 'zod';
import { connect, until } from '../support/pair.js';
import {
  ADA,
  eventServer,
  eventWorld,
  hook,
  inChannel,
  MODES,
  pollOnce,
  posted,
  range,
  read,
  startEndpoint,
} from './world.js';

/** @param backendOf Returns the `backend` option, with data of its own at each call. */
export function eventContract(backendOf) {
  const worldOf = (t, settings, type) => eventWorld(t, { backend: backendOf(), ...settings }, type);

  for (const mode of MODES) {
    describe(`by ${mode}`, () => {
      it('delivers every matching event from now on, and merges none', async (t) => {
        const { open, emit, server } = await worldOf(t);
        await emit([-1], { channel: 'ops' });
        const subscription = await open(mode, { channel: 'ops' });
        const reader = read(subscription);
        await Promise.all([emit(range(300), { channel: 'other' }), emit(range(300), { channel: 'ops' })]);
        assert.deepEqual(await reader.numbers(300), range(300));
        await emit([7, 7], { channel: 'ops' });
        assert.equal((await reader.numbers(302)).length, 302);
        assert.equal(subscription.mode, mode);
        await subscription.close();
        assert.equal(await reader.ended, undefined);
        assert.deepEqual(server.errors, []);
      });

      it('resumes from a stored cursor, and gives again the event that the loop had not finished', async (t) => {
        const { open, emit } = await worldOf(t);
        let cursor;
        const first = await open(mode, {}, { onCursor: (latest) => (cursor = latest) });
        await emit([0]);
        for await (const { data } of first) {
          if (data.n === 1) break;
          await emit([1]);
        }
        assert.equal(first.cursor, cursor);
        await emit([2]);
        const reader = read(await open(mode, {}, { cursor, onGap: assert.fail }));
        await until(() => [1, 2].every((n) => reader.received.some(({ data }) => data.n === n)));
        assert.deepEqual(await reader.numbers(2), [1, 2]);
      });

      it('drops an event that is emitted twice under one id', async (t) => {
        const { open, handle } = await worldOf(t);
        const reader = read(await open(mode));
        for (const n of [0, 0, 1])
          await handle.emit({ n }, { eventId: `upstream/${n}`, timestamp: '2026-01-02T03:04:05Z' });
        assert.deepEqual(await reader.numbers(2), [0, 1]);
        const { eventId, name, timestamp, data } = reader.received.find((event) => event.data.n === 0);
        assert.deepEqual(
          [eventId, name, timestamp, data],
          ['upstream/0', posted.name, '2026-01-02T03:04:05.000Z', { n: 0, channel: 'general' }],
        );
      });

      it('tells of a gap when the log has dropped what the cursor needs', async (t) => {
        const { open, emit, client } = await worldOf(t, { maxStoredBytes: 5000 });
        const { cursor } = await pollOnce(client);
        await emit(range(200));
        let gaps = 0;
        const reader = read(await open(mode, {}, { cursor, onGap: () => gaps++ }));
        await until(() => gaps && reader.received.some(({ data }) => data.n === 199));
        const kept = (await pollOnce(client, { cursor })).events.length;
        assert.ok(kept > 5 && kept < 50, `${kept} were kept`);
        assert.deepEqual(await reader.numbers(kept), range(kept, 200 - kept));
        assert.equal(gaps, 1);
      });

      it('ends when access is lost', async (t) => {
        const members = new Set(['ada']);
        const { open, emit } = await worldOf(
          t,
          { recheckMs: 30 },
          { authorize: (_, { auth }) => members.has(auth.id) },
        );
        const reader = read(await open(mode));
        await emit([0]);
        await reader.numbers(1);
        members.clear();
        assert.ok((await reader.ended) instanceof ForbiddenError);
        await assert.rejects(open(mode), ForbiddenError);
      });

      it('goes on after an additive change, and ends when the type is removed', async (t) => {
        const { open, handle, server } = await worldOf(t);
        const reader = read(await open(mode));
        handle.remove();
        const wider = addEvent(server, {
          ...posted,
          payload: posted.payload.extend({ edited: z.boolean() }),
          match: inChannel,
        });
        await wider.emit({ n: 0, edited: true });
        assert.deepEqual(await reader.numbers(1), [0]);
        wider.remove();
        assert.ok((await reader.ended) instanceof NotFoundError);
      });
    });
  }

  it('pages a poll, and marks only a real loss as a gap', async (t) => {
    const { client, emit } = await worldOf(t);
    const start = await pollOnce(client, { cursor: null });
    assert.deepEqual(
      [start.events, start.truncated, start.hasMore, start.nextPollMs],
      [[], false, false, 10],
    );
    await emit(range(5));
    const summary = ({ events, truncated, hasMore }) => [
      events.map(({ data }) => data.n),
      truncated,
      hasMore,
    ];
    const page = await pollOnce(client, { cursor: start.cursor, maxEvents: 3, maxAgeMs: 600_000 });
    assert.deepEqual(summary(page), [[0, 1, 2], false, true]);
    const rest = await pollOnce(client, { cursor: page.cursor, maxEvents: 3 });
    assert.deepEqual(summary(rest), [[3, 4], false, false]);
    for (const cursor of ['from another backend', '1-999999999999999'])
      assert.deepEqual(summary(await pollOnce(client, { cursor })), [range(5), true, false]);
    assert.deepEqual(summary(await pollOnce(client, { cursor: '999999999999999-1' })), [[], true, false]);

    const tooOld = await until(async () => {
      const result = await pollOnce(client, { cursor: start.cursor, maxAgeMs: 0 });
      return result.events.length === 0 && result;
    });
    assert.deepEqual([tooOld.truncated, tooOld.cursor], [true, rest.cursor]);
    assert.deepEqual(summary(await pollOnce(client, { cursor: rest.cursor, maxAgeMs: 0 })), [
      [],
      false,
      false,
    ]);
  });

  it('forgets events after retentionMs', async (t) => {
    const { client, emit } = await worldOf(t, { retentionMs: 30 });
    const { cursor } = await pollOnce(client);
    await emit([0]);
    await until(async () => (await pollOnce(client, { cursor })).truncated);
  });

  describe('a webhook', () => {
    async function hooked(t, statusFor, settings) {
      const endpoint = await startEndpoint(t, statusFor);
      const world = eventServer({ backend: backendOf(), unsafeAllowOrigins: [endpoint.origin], ...settings });
      const client = connect(t, world.server, { auth: ADA });
      const refresh = (params) => hook(client, endpoint.url, params);
      const postsOf = (n) => endpoint.posts.filter(({ body }) => body.data?.n === n);
      return { ...world, endpoint, client, refresh, postsOf, first: await refresh() };
    }

    it('retries one event under one id while others go on, and holds the cursor behind it', async (t) => {
      let isBroken = true;
      const { emit, postsOf, refresh, client } = await hooked(
        t,
        ({ body }) => (body.data.n === 0 && isBroken ? 500 : 204),
        {
          retryDelaysMs: [10, ...Array(300).fill(100)],
        },
      );
      await emit([0]);
      await until(() => postsOf(0).length > 1);
      await emit([1]);
      await until(() => postsOf(1).length > 0);
      const after = async (cursor) => (await pollOnce(client, { cursor })).events.map(({ data }) => data.n);
      assert.deepEqual(await after(postsOf(1)[0].body.cursor), [0, 1]);
      assert.deepEqual(await after((await refresh()).cursor), [0, 1]);
      isBroken = false;
      await until(async () => (await after((await refresh()).cursor)).length === 0);
      assert.equal(new Set(postsOf(0).map(({ headers }) => headers['webhook-id'])).size, 1);
      assert.equal(postsOf(1).length, 1);
    });

    it('gives up with a gap after the last retry or a 413, and without one after a 410', async (t) => {
      const { emit, postsOf, endpoint } = await hooked(t, ({ body }) => body.data?.n ?? 204, {
        retryDelaysMs: [5, 5],
      });
      const gaps = () => endpoint.posts.filter(({ body }) => body.type === 'gap');
      await emit([410, 200]);
      await until(() => postsOf(410).length && postsOf(200).length);
      for (const [index, status] of [413, 500].entries()) {
        await emit([status]);
        await until(() => gaps().length > index);
      }
      assert.deepEqual(
        [410, 413, 500].map((status) => postsOf(status).length),
        [1, 1, 3],
      );
      assert.equal(gaps().length, 2);
      assert.match(gaps()[0].headers['webhook-id'], /^msg_gap_[\w-]+$/);
    });

    it('hands out no cursor past a loss until the subscriber has heard of it', async (t) => {
      const { emit, postsOf, endpoint, refresh, client } = await hooked(
        t,
        ({ body }) => (body.data?.n === 1 ? 204 : 500),
        { retryDelaysMs: [5] },
      );
      const gaps = () => endpoint.posts.filter(({ body }) => body.type === 'gap');
      const after = async (cursor) => (await pollOnce(client, { cursor })).events.map(({ data }) => data.n);
      await emit([0]);
      await until(() => gaps().length > 1);
      assert.deepEqual(await after((await refresh()).cursor), [0]);
      await emit([1]);
      await until(() => postsOf(1).length);
      assert.deepEqual(await after(postsOf(1)[0].body.cursor), [0, 1]);
      endpoint.statusFor = () => 204;
      await until(async () => (await after((await refresh()).cursor)).length === 0);
      assert.ok(gaps().some(({ status }) => status === 204));
    });

    it('is suspended while its endpoint is down, and loses nothing', async (t) => {
      const { emit, endpoint, refresh } = await hooked(t, () => 503, { retryDelaysMs: [1500] });
      await emit(range(130));
      const { deliveryStatus } = await until(
        async () => {
          const result = await refresh();
          return result.deliveryStatus.active ? undefined : result;
        },
        { everyMs: 100 },
      );
      assert.equal(deliveryStatus.lastError, 'http_5xx');
      assert.ok(Date.parse(deliveryStatus.failedSince) <= Date.now());
      endpoint.statusFor = () => 204;
      await refresh();
      const delivered = () =>
        new Set(endpoint.posts.filter(({ status }) => status === 204).map(({ body }) => body.data.n));
      await until(() => delivered().size === 130);
    });

    it('stops at an unsubscribe, which only its owner can send', async (t) => {
      const { emit, endpoint, client, server, refresh, postsOf } = await hooked(t);
      const params = { name: posted.name, delivery: { url: endpoint.url } };
      const eve = connect(t, server, { auth: { id: 'eve', scopes: [] } });
      await assert.rejects(eve.request(UnsubscribeEventsRequest, params), { code: NotFoundError.code });
      await client.request(UnsubscribeEventsRequest, params);
      await assert.rejects(client.request(UnsubscribeEventsRequest, params), {
        data: { kind: 'subscription' },
      });
      await emit([0]);
      await refresh();
      await emit([1]);
      await until(() => postsOf(1).length);
      assert.equal(endpoint.posts.length, 1);
    });

    it('lapses without a refresh, which frees its room', async (t) => {
      const endpoint = await startEndpoint(t);
      const limits = { maxWebhooks: 2, maxWebhooksPerUser: 1, maxTtlMs: 1500 };
      const { server } = eventServer({
        backend: backendOf(),
        unsafeAllowOrigins: [endpoint.origin],
        ...limits,
      });
      const [ada, bob, cy] = ['ada', 'bob', 'cy'].map((id) =>
        connect(t, server, { auth: { id, scopes: [] } }),
      );
      const full = (limit) => ({ code: ResourceExhaustedError.code, message: new RegExp(`\\(${limit}\\)`) });
      await Promise.all([hook(ada, endpoint.url), hook(bob, endpoint.url)]);
      await Promise.all([
        assert.rejects(
          hook(ada, endpoint.url, { arguments: { channel: 'ops' } }),
          full('maxWebhooksPerUser'),
        ),
        assert.rejects(hook(cy, endpoint.url), full('maxWebhooks')),
      ]);
      await until(() => hook(cy, endpoint.url).catch(() => false), { everyMs: 100 });
    });
  });
}
