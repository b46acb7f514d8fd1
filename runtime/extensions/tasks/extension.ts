import { EXTENSION_ID } from '../../../generated/extensions/tasks/index.js';
import type { ClientExtension } from '../../client/index.js';
import type { ServerExtension } from '../../server/index.js';
import { taskFollower } from './client/follower.js';
import { taskHooks } from './server/hooks.js';
import { taskFollowUps } from './server/methods.js';
import type { TasksOptions } from './server/options.js';

declare module '../../index.js' {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- A merged interface must repeat its type parameters.
  interface ToolDefinition<Input, Output> {
    /** Whether the tool may or must run as a task. The server needs the `tasks()` extension. */
    task?: 'optional' | 'required';
    /** With `task`: the handler begins in the request, and goes on as a task from its `await becomeTask(ctx)`. */
    askFirst?: boolean;
  }
}

/**
 * The Tasks extension, for the `extensions` of a server or of a client. The options are a server's.
 *
 * @example
 * const server = new Server({ name: 'orders', version: '1.0.0', extensions: [tasks()] });
 * server.tool({ name: 'export', task: 'optional' }, (_, ctx) => exportAll(ctx.signal));
 * @see https://modelcontextprotocol.io/extensions/tasks/overview
 */
export function tasks(options: TasksOptions = {}): ServerExtension & ClientExtension {
  return {
    id: EXTENSION_ID,
    followUps: taskFollowUps,
    server: taskHooks(options),
    client: { results: [taskFollower] },
  };
}
