import { httpTransport } from 'mcpwright/node';
import { memoryTransport } from 'mcpwright/testing';
import { collect, serve, testClient } from '../support/pair.js';

/** Each way in which a server can be the source of a mount, by name. */
export const SOURCES = {
  'a Server': async (_t, server) => server,
  'a Client in memory': async (t, server, options) => testClient(t, memoryTransport(server), options),
  'a Client on HTTP': async (t, server, options) =>
    testClient(t, httpTransport(await serve(t, server)), options),
};

export const user = (id, ...scopes) => ({ id, subject: id, scopes });

export async function names(items, key = 'name') {
  return (await collect(items)).map((item) => item[key]);
}

export const logged = (server) => server.errors.map(({ error }) => error.message);

/** Returns the parts of an error that travel. */
export async function failureOf(promise) {
  const { code, message, data } = await promise.then(
    (result) => Promise.reject(new Error(`It succeeded with ${JSON.stringify(result)}`)),
    (error) => error,
  );
  return { code, message, data };
}
