import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { type } from 'arktype';
import { build } from 'esbuild';
import { InvalidParamsError, ListToolsRequest, CallToolRequest, LocalError, ProtocolError } from 'mcpwright';
import { toNodeHandler } from 'mcpwright/node';
import { z } from 'zod';
import { connect, serve, testServer, textOf } from '../support/pair.js';
import { message, post } from '../support/wire.js';

const content = [{ type: 'text', text: 'Said.' }];

async function returning(t, output, returned) {
  const server = testServer();
  server.tool({ name: 'it', output }, typeof returned === 'function' ? returned : () => returned);
  const { _meta, resultType, ...result } = await connect(t, server).callTool('it');
  return result;
}

test('a plain result is that result, unless the output schema declares its keys', async (t) => {
  const optional = z.object({ n: z.number().optional() });
  for (const output of [optional, z.toJSONSchema(optional, { io: 'input' })]) {
    for (const result of [
      { isError: true, content },
      { content, structuredContent: { n: 1 } },
    ])
      assert.deepEqual(await returning(t, output, result), result);
    for (const wrong of [
      { content },
      { content, structuredContent: { n: 'x' } },
      { isError: true, content: 'x' },
    ])
      await assert.rejects(returning(t, output, wrong), { code: -32603 });
  }
  for (const data of [{ isError: true, content }, { resultType: 'input_required' }]) {
    const output = z.object({ isError: z.boolean(), content: z.any(), resultType: z.string() }).partial();
    assert.deepEqual((await returning(t, output, data)).structuredContent, data);
  }
  const fake = { constructor: { resultType: 'complete' }, isError: true };
  assert.deepEqual((await returning(t, { type: 'object' }, fake)).structuredContent, fake);
});

test("another copy's results and errors are recognised, and a namesake's are not", async (t) => {
  const contents = ['', '/server', '/client', '/testing'].map(
    (entry) => `export * from 'mcpwright${entry}';`,
  );
  const { outputFiles } = await build({
    stdin: { contents: contents.join('\n'), resolveDir: fileURLToPath(new URL('../..', import.meta.url)) },
    tsconfig: fileURLToPath(new URL('../../tsconfig.json', import.meta.url)),
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
  });
  const copy = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  assert.notEqual(copy.ProtocolError, ProtocolError);
  const output = z.object({ n: z.number().optional() });
  const throwing = (error) => returning(t, output, () => Promise.reject(error));

  const failure = { content, isError: true, extra: 1 };
  assert.deepEqual(await returning(t, output, new copy.CallToolResult(failure)), failure);
  const server = testServer();
  server.tool({ name: 'ask', output }, () => new copy.InputRequiredResult({ requestState: 's' }));
  assert.equal((await connect(t, server).callTool('ask', {}, { manual: true })).resultType, 'input_required');
  assert.deepEqual(await throwing(new copy.ToolError('Said.')), { content, isError: true });
  await assert.rejects(throwing(new copy.InvalidParamsError('Said.')), { code: -32602, message: 'Said.' });
  assert.ok(new copy.LocalError('timeout', '') instanceof LocalError);
  assert.ok(!(new ProtocolError(1, '') instanceof InvalidParamsError));

  const upstream = new copy.Client({
    name: 'c',
    version: '1',
    transport: copy.memoryTransport(new copy.Server({ name: 's', version: '1' })),
  });
  t.after(() => upstream.close());
  const received = await upstream.callTool('secret').catch((error) => error);
  const namesakes = ['ProtocolError', 'ToolError'].map((name) =>
    Object.assign(new Error('secret'), { name, code: -32602 }),
  );
  for (const error of [received, ...namesakes])
    await assert.rejects(throwing(error), { code: -32603, message: /^Internal error/ });
});

test('a key that resembles an absent one is refused, at any depth and with any kind of schema', async (t) => {
  const step = z.object({
    dryRun: z.boolean().default(false),
    get steps() {
      return z.array(step).optional();
    },
  });
  const plain = z.toJSONSchema(step, { io: 'input' });
  const ark = type({ 'dryRun?': 'boolean', 'steps?': type({ 'dryRun?': 'boolean' }).array() });
  const server = testServer();
  const inputs = { step, plain, ark, union: z.union([z.object({ other: z.string() }), step]) };
  for (const [name, input] of Object.entries(inputs)) server.tool({ name, input }, () => 'ran');
  server.handle(ListToolsRequest, () => ({ tools: [{ name: 'source', inputSchema: plain }] }));
  server.handle(CallToolRequest, () => ({ content: [{ type: 'text', text: 'ran' }] }));
  const client = connect(t, server);
  for (const name of [...Object.keys(inputs), 'source']) {
    for (const key of ['dry_run', 'dry-run', 'DryRun', 'dryRnu', 'dryRuns', 'drRun']) {
      const result = await client.callTool(name, { steps: [{}, { [key]: true }] });
      assert.equal(result.isError, true);
      assert.ok(textOf(result).includes(`steps.1.${key}: is not a known key. Did you mean "dryRun"?`), name);
    }
    for (const args of [{ toolCallId: 'x' }, { dryRun: true, dry_run: true }])
      assert.equal(textOf(await client.callTool(name, args)), 'ran');
  }

  server.prompt({ name: 'listed', arguments: [{ name: 'maxWords' }] }, () => '');
  server.prompt({ name: 'parsed', input: z.object({ maxWords: z.string().default('9') }) }, () => '');
  for (const name of ['listed', 'parsed'])
    await assert.rejects(client.getPrompt(name, { max_words: '1' }), { code: -32602, message: /"maxWords"/ });
});

test("an alias and a record's keys are no misspellings", async (t) => {
  const server = testServer();
  const flag = z.object({ dryRun: z.boolean().default(false) });
  const alias = z.preprocess(
    ({ dry_run, ...rest }) => ({ dryRun: dry_run && dry_run !== 'no', ...rest }),
    flag,
  );
  server.tool({ name: 'alias', input: alias }, ({ dryRun }) => String(dryRun));
  server.tool({ name: 'record', input: flag.catchall(z.boolean()) }, (args) => String(args.dry_run));
  const client = connect(t, server);
  for (const [given, parsed] of [
    [true, 'true'],
    [false, 'false'],
    ['yes', 'true'],
  ])
    assert.equal(textOf(await client.callTool('alias', { dry_run: given })), parsed);
  assert.equal(textOf(await client.callTool('record', { dry_run: true })), 'true');
});

test('a number that parsing would change is refused with its path, and any other passes', async (t) => {
  const server = testServer();
  server.tool({ name: 'echo', input: { type: 'object' } }, ({ rows }) => String(rows[0].n));
  const handle = toNodeHandler(server);
  const framework = createServer(async (request, response) => handle(request, response, await json(request)));
  await once(framework.listen(0, '127.0.0.1'), 'listening');
  t.after(() => framework.close());
  const [direct, parsedFirst] = [await serve(t, server), `http://127.0.0.1:${framework.address().port}/mcp`];
  const send = async (url, params, literal) => {
    const sent = message('tools/call', { name: 'echo', arguments: { rows: [{ n: 1 }] }, ...params });
    return (await post(url, sent, { body: JSON.stringify(sent).replace('"N"', ` ${literal}`) })).json;
  };
  const inArguments = { arguments: { note: '\\":9007199254740993', rows: [{ n: 'N' }] } };

  for (const url of [direct, parsedFirst]) {
    for (const literal of ['9007199254740993', '-812345678901234567', '1e400', '-1.5E+400']) {
      const { result } = await send(url, inArguments, literal);
      assert.equal(result.isError, true);
      assert.match(textOf(result), /rows\.0\.n: is too large/);
    }
    for (const literal of ['9007199254740991', '6.022e23', '1e21', '1e308', '0.30000000000000004', '1e-400'])
      assert.equal(textOf((await send(url, inArguments, literal)).result), String(Number(literal)));
    const answer = { inputResponses: { q: { action: 'accept', content: { n: 'N' } } } };
    const { error } = await send(url, answer, '9007199254740993');
    assert.equal(error.code, -32602);
    assert.match(error.message, /inputResponses\.q\.content\.n/);
    assert.equal(textOf((await send(url, { _meta: { stamp: 'N' } }, '1798732355123456789')).result), '1');
  }
  assert.equal(textOf((await send(direct, inArguments, '10000000000000000')).result), '10000000000000000');
});

test('such a number is found at any depth, whether or not the schema describes its place', async (t) => {
  const server = testServer();
  const nested = { type: 'object', properties: { in: { $ref: '#' }, n: { type: 'number' } } };
  server.tool({ name: 'described', input: nested }, () => 'ran');
  server.tool({ name: 'open', input: { type: 'object' } }, () => 'ran');
  const url = await serve(t, server);
  for (const name of ['described', 'open']) {
    for (const depth of [0, 3, 100]) {
      const args = Array.from({ length: depth }).reduce((inner) => ({ in: inner }), { n: 'N' });
      const sent = message('tools/call', { name, arguments: args });
      const send = async (literal) =>
        textOf((await post(url, sent, { body: JSON.stringify(sent).replace('"N"', literal) })).json.result);
      assert.equal(await send('9007199254740991'), 'ran');
      assert.ok((await send('9007199254740993')).includes(`- ${'in.'.repeat(depth)}n: is too large`));
    }
  }
});
