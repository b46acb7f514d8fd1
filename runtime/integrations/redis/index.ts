export { redisBus } from './bus.js';
export type { RedisOptions, RedisTarget } from './config.js';
export { redisEvents, type RedisEventsOptions } from './event-store.js';
export { redisTasks, type RedisTasksOptions } from './task-store.js';
