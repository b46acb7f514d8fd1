import { once } from 'node:events';
import { createServer } from 'node:http';
import {
  addEvent,
  defineEvent,
  events,
  PollEventsRequest,
  StreamEventsRequest,
  SubscribeEventsRequest,
  subscribe,
  webhookReceiver,
} from 'mcpwright/events';
import { z } from 'zod';
import { connect, testServer, until } from '../support/pair.js';

export const MODES = ['poll', 'push', 'webhook'];
export const ADA = { id: 'ada', scopes: [] };
export const SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

export const posted = defineEvent({
  name: 'message.posted',
  description: 'Someone has posted to a channel.',
  input: z.object({ channel: z.string().optional() }),
  payload: z.object({ n: z.number(), channel: z.string().default('general'), text: z.string().optional() }),
});
export const inChannel = (data, { channel }) => channel === undefined || data.channel === channel;

export const range = (count, from = 0) => Array.from({ length: count }, (_, n) => from + n);

/** Listens on loopback, and returns the origin. */
export async function listen(t, listener) {
  const http = createServer(listener).listen(0, '127.0.0.1');
  await once(http, 'listening');
  t.after(() => (http.close(), http.closeAllConnections()));
  return `http://127.0.0.1:${http.address().port}`;
}

/** A receiver of ours on loopback. Setting `intercept` puts a listener of the test's own ahead of it. */
export async function startReceiver(t, options = {}) {
  const site = {};
  site.origin = await listen(
    t,
    (request, response) => site.intercept?.(request, response) || site.receiver.listener(request, response),
  );
  site.receiver = webhookReceiver({ url: `${site.origin}/hooks`, ...options });
  return site;
}

/** An endpoint with no SDK. It echoes challenges, keeps every other post, and answers with `statusFor(post)`. */
export async function startEndpoint(t, statusFor = () => 204) {
  const endpoint = { posts: [], challenges: [], statusFor };
  endpoint.origin = await listen(t, async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const post = { headers: request.headers, method: request.method, text, body: JSON.parse(text) };
    if (post.body.type === 'verification') {
      endpoint.challenges.push(post);
      return response.end(JSON.stringify({ challenge: post.body.challenge }));
    }
    endpoint.posts.push(post);
    post.status = await endpoint.statusFor(post);
    response.writeHead(post.status).end();
  });
  endpoint.url = `${endpoint.origin}/hooks`;
  return endpoint;
}

/** A server with the type `posted`. */
export function eventServer(settings = {}, type = {}, serverOptions = {}) {
  const extensions = [events({ pollIntervalMs: 10, retryDelaysMs: [20, 50, 200, 1000], ...settings })];
  const server = testServer({ extensions, ...serverOptions });
  const handle = addEvent(server, { ...posted, match: inChannel, ...type });
  const emit = (numbers, data) => Promise.all(numbers.map((n) => handle.emit({ n, ...data })));
  return { server, handle, emit };
}

/** That server, a client of Ada's, and a receiver that the server may deliver to. */
export async function eventWorld(t, settings = {}, type = {}) {
  const site = await startReceiver(t);
  const world = eventServer({ unsafeAllowOrigins: [site.origin], ...settings }, type);
  const warnings = [];
  const client = connect(t, world.server, { auth: ADA, onWarning: (text) => warnings.push(text) });
  const open = (mode, args = {}, options = {}) =>
    subscribe(client, posted, args, { mode, receiver: site.receiver, minPollMs: 5, ...options });
  return { ...world, site, client, warnings, open };
}

/** Reads a subscription in the background. `ended` resolves to the loop's error, if it had one. */
export function read(subscription) {
  const received = [];
  const loop = async () => {
    for await (const event of subscription) received.push(event);
  };
  return {
    received,
    ended: loop().catch((error) => error),
    /** Waits for so many events, and returns their numbers. Webhooks keep no order. */
    async numbers(count) {
      await until(() => received.length >= count, {
        describe: () => `${count} events, with ${received.length}`,
      });
      const numbers = received.map(({ data }) => data.n);
      return subscription.mode === 'webhook' ? numbers.sort((a, b) => a - b) : numbers;
    },
  };
}

export const pollOnce = (client, params, options) =>
  client.request(PollEventsRequest, { name: posted.name, ...params }, options);

export const hook = (client, url, { secret = SECRET, ...params } = {}) =>
  client.request(SubscribeEventsRequest, {
    name: posted.name,
    delivery: { mode: 'webhook', url, secret },
    ...params,
  });

/** Opens a stream with no help from `subscribe`, and gathers its notifications. */
export async function rawStream(client, params = {}) {
  const notes = [];
  const onNotification = ({ method, params }) => notes.push({ kind: method.split('/').at(-1), ...params });
  const ended = client
    .request(StreamEventsRequest, { name: posted.name, ...params }, { onNotification })
    .catch((error) => error);
  await until(() => notes.length > 0);
  return { notes, ended, of: (kind) => notes.filter((note) => note.kind === kind) };
}
