import { fileURLToPath } from 'node:url';
import { ToolError } from 'mcpwright/server';
import { tasks } from 'mcpwright/tasks';
import { z } from 'zod';
import { serve, testServer } from '../support/pair.js';

export const OLDER = {
  command: process.execPath,
  args: [fileURLToPath(new URL('older-server.js', import.meta.url))],
};
export const DEAD = {
  command: process.execPath,
  args: ['-e', 'console.error("Bad key", process.env.API_KEY)'],
};

/** It prints all that it was given, in which each secret has the word "hush". */
export const LEAKY = {
  command: process.execPath,
  args: [
    ...[
      '-p',
      'const { DB, HEADERS, PRIVATE_KEY } = process.env; console.error(process.argv.join(" "), DB, HEADERS, PRIVATE_KEY); "\\x1b[2J" + PRIVATE_KEY',
    ],
    ...['postgres://ada:hush-in-url@localhost/db', 'Authorization: Bearer hush-in-header'],
    ...['API_KEY=hush-for-docker', 'https://localhost/mcp?token=hush-in-query'],
  ],
  env: {
    DB: 'Server=localhost;Password=hush-in-variable',
    HEADERS: '{"Authorization":"Bearer hush-in-json"}',
    PRIVATE_KEY: 'hush-first-line\nhush-second-line',
  },
};

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** A server of this revision on HTTP. `calls` has every request that it got. */
export async function startShop(t, { http, ...options } = {}) {
  const server = testServer({ name: 'shop', extensions: [tasks({ pollIntervalMs: 10 })], ...options });
  const calls = [];
  server.use((next) => (call) => (calls.push(call), next(call)));
  server.tool(
    { name: 'add', input: z.object({ a: z.number(), b: z.number() }), output: z.object({ sum: z.number() }) },
    ({ a, b }) => ({ sum: a + b }),
  );
  server.tool({ name: 'fail' }, () => Promise.reject(new ToolError('Out of stock')));
  for (const task of [undefined, 'required']) {
    server.tool({ name: task ? 'ask-later' : 'ask', task }, async (_, ctx) => {
      const { action } = await ctx.ask('sure', { message: '[older] Sure?', schema: z.object({}) });
      return action;
    });
  }
  return { server, calls, url: await serve(t, server, http) };
}
