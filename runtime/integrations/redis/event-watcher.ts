import type { EventServerInfo } from '../../extensions/events/index.js';
import { ignore } from '../../util/promises.js';
import type { RedisConfig } from './config.js';
import { RedisConnection } from './connection.js';
import type { EventData } from './event-data.js';
import { APPENDED } from './event-script.js';

const LOOK_MS = 1000;

/**
 * Tells the server of what other replicas have written. Redis's messages make that prompt, but they can be lost, so
 * it also looks at the logs' heads now and then.
 */
export class EventWatcher {
  readonly #subscriber: RedisConnection;
  readonly #timer: NodeJS.Timeout;
  #heads: Record<string, string> = {};

  constructor(config: RedisConfig, server: EventServerInfo, data: EventData) {
    // Subscribing again does no harm, and shows whether the connection is alive.
    const subscribe = (): void =>
      void this.#subscriber.use((redis) => redis.subscribe(data.channel)).catch(ignore);
    // The other connection reports an outage, and this one is not needed for anything to be right.
    this.#subscriber = new RedisConnection(config, server.serverName, ignore, (redis) => {
      redis.on('message', (_, text: string) =>
        text[0] === APPENDED ? server.onAppend(text.slice(1)) : server.onWebhookChange(text.slice(1)),
      );
      subscribe();
    });
    this.#timer = setInterval(() => {
      subscribe();
      data.heads().then((heads) => this.#compare(heads, server), ignore);
    }, LOOK_MS);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#subscriber.close();
  }

  #compare(heads: Record<string, string>, server: EventServerInfo): void {
    for (const name of Object.keys({ ...this.#heads, ...heads }))
      if (heads[name] !== this.#heads[name]) server.onAppend(name);
    this.#heads = heads;
  }
}
