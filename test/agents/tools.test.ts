import assert from 'node:assert/strict';
import { test } from 'node:test';
import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { CallToolRequest, ListToolsRequest, LocalError } from 'mcpwright';
import { aiTools, anthropicTools, openaiChatTools, openaiTools } from 'mcpwright/agents';
import { ToolError } from 'mcpwright/server';
import { z } from 'zod';
import { aborted, connect, gate, testServer } from '../support/pair.js';

const PIXEL = 'iVBORw0KGgo=';
const PDF = 'JVBERi0=';
const text = (text) => ({ type: 'text', text });
const image = (mimeType = 'image/png') => ({ type: 'image', mimeType, data: PIXEL });
const use = (name, input = {}, id = name) => ({ type: 'tool_use', id, name, input });

function shop(t) {
  const server = testServer();
  const Pair = z.object({ a: z.number(), b: z.number() });
  server.tool(
    { name: 'maths.add', description: 'Adds.', input: Pair, output: z.object({ sum: z.number() }) },
    ({ a, b }) => ({ sum: a + b }),
  );
  server.tool({ name: 'chart' }, () => [
    text('Sales'),
    image(),
    { type: 'resource', resource: { uri: 'file:///q/report.pdf', mimeType: 'application/pdf', blob: PDF } },
  ]);
  server.tool({ name: 'fail' }, () => Promise.reject(new ToolError('Out of stock')));
  return { server, client: connect(t, server) };
}

/** A client of a server that lists these tools as they are, and answers with `call`. */
function listing(t, tools, call = (params) => ({ content: [text(JSON.stringify(params.arguments))] })) {
  const server = testServer();
  const listed = tools.map((tool) => ({ inputSchema: { type: 'object' }, ...tool }));
  server.handle(ListToolsRequest, () => ({ tools: listed }));
  server.handle(CallToolRequest, call);
  return connect(t, server);
}

/** A model that makes these calls, and then says "Done". */
function modelThatCalls(...calls) {
  const usage = { inputTokens: {}, outputTokens: {} };
  const turn = (content, unified) => ({ content, finishReason: { unified }, usage, warnings: [] });
  const content = calls.map(([toolName, input]) => ({
    type: 'tool-call',
    toolCallId: toolName,
    toolName,
    input: JSON.stringify(input ?? {}),
  }));
  const turns = [turn(content, 'tool-calls'), turn([text('Done')], 'stop')];
  return new MockLanguageModelV3({ doGenerate: async () => turns.shift() });
}

const plain = (value) => JSON.parse(JSON.stringify(value));

test("a loop of Vercel's ai gets structured results, files and errors", async (t) => {
  const { server, client } = shop(t);
  const free = { type: 'object', properties: { labels: { type: 'object' } } };
  server.tool({ name: 'tag', input: free }, () => 'Tagged');
  const model = modelThatCalls(['maths_add', { a: 19, b: 23 }], ['chart'], ['fail']);
  const result = await generateText({
    model,
    tools: await aiTools(client),
    prompt: 'Go',
    stopWhen: stepCountIs(5),
  });

  assert.equal(result.text, 'Done');
  assert.deepEqual(result.steps[0].toolResults[0].output.structuredContent, { sum: 42 });
  const [first, second] = model.doGenerateCalls;
  assert.deepEqual(first.tools.find(({ name }) => name === 'tag').inputSchema, free);
  assert.equal(first.tools.find(({ name }) => name === 'maths_add').description, 'Adds.');
  assert.deepEqual(plain(second.prompt.at(-1).content.map(({ output }) => output)), [
    { type: 'text', value: '{"sum":42}' },
    {
      type: 'content',
      value: [
        text('Sales'),
        { type: 'image-data', data: PIXEL, mediaType: 'image/png' },
        { type: 'file-data', data: PDF, mediaType: 'application/pdf', filename: 'report.pdf' },
      ],
    },
    { type: 'error-text', value: 'Out of stock' },
  ]);
});

test("an abort reaches the server's handler, and ends the run", async (t) => {
  const runs = [
    async (client, signal) => {
      const tools = await aiTools(client);
      await generateText({
        model: modelThatCalls(['hang']),
        tools,
        prompt: 'Go',
        abortSignal: signal,
        stopWhen: stepCountIs(5),
      });
    },
    async (client, signal) => (await anthropicTools(client)).run([use('hang')], { signal }),
    async (client, signal) =>
      (await openaiTools(client, { signal })).run([{ type: 'function_call', name: 'hang', arguments: '' }]),
  ];
  for (const run of runs) {
    const [server, stop, cancelled] = [testServer(), new AbortController(), gate()];
    server.tool({ name: 'hang' }, async (_, { signal }) => {
      stop.abort();
      cancelled.open(await aborted(signal));
    });
    await assert.rejects(run(connect(t, server), stop.signal), { name: 'AbortError' });
    await cancelled.opened;
  }
});

test('Anthropic gets a block for each tool_use', async (t) => {
  const { tools, run } = await anthropicTools(shop(t).client);
  assert.deepEqual(tools.find(({ name }) => name === 'maths_add').input_schema.required, ['a', 'b']);
  const answer = (id, content, is_error = false) => ({
    type: 'tool_result',
    tool_use_id: id,
    content,
    is_error,
  });
  const source = (media_type, data) => ({ type: 'base64', media_type, data });
  const others = [text('Let me see.'), { ...use('web_search'), type: 'server_tool_use' }];
  assert.deepEqual(
    await run([...others, use('maths_add', { a: 1, b: 2 }), use('chart'), use('fail'), use('no')]),
    [
      answer('maths_add', [text('{"sum":3}')]),
      answer('chart', [
        text('Sales'),
        { type: 'image', source: source('image/png', PIXEL) },
        { type: 'document', source: source('application/pdf', PDF) },
      ]),
      answer('fail', [text('Out of stock')], true),
      answer('no', [text('There is no tool "no".')], true),
    ],
  );
});

test("OpenAI's Responses get an item for each function call", async (t) => {
  const { tools, run } = await openaiTools(shop(t).client);
  assert.deepEqual([tools[0].type, tools[0].strict], ['function', false]);
  const call = (name, json = '') => ({ type: 'function_call', call_id: name, name, arguments: json });
  const items = await run([
    { type: 'reasoning' },
    call('maths_add', '{"a":1,"b":2}'),
    call('chart'),
    call('fail'),
  ]);
  assert.deepEqual(items[0], { type: 'function_call_output', call_id: 'maths_add', output: '{"sum":3}' });
  assert.deepEqual(items[1].output, [
    { type: 'input_text', text: 'Sales' },
    { type: 'input_image', image_url: `data:image/png;base64,${PIXEL}` },
    { type: 'input_file', filename: 'report.pdf', file_data: `data:application/pdf;base64,${PDF}` },
  ]);
  assert.equal(items[2].output, 'Error: Out of stock');

  for (const [json, expected] of [
    ['{"a":', /^Error: The arguments are not valid JSON/],
    ['[1]', /must be a JSON object/],
    ['{"a":812345678901234567,"b":1}', /argument a is too large to be read exactly/],
    ['{"a":true}', /^Error: .*\ba\b/s],
  ])
    assert.match((await run([call('maths_add', json)]))[0].output, expected);
});

test("in OpenAI's Chat Completions, files follow all of the tool messages", async (t) => {
  const { tools, run } = await openaiChatTools(shop(t).client);
  assert.deepEqual(tools.map((tool) => tool.function.name).sort(), ['chart', 'fail', 'maths_add']);
  const call = (name) => ({ type: 'function', id: name, function: { name, arguments: '{}' } });
  const [chart, fail, files] = await run([
    call('chart'),
    { type: 'custom', id: 'x', custom: {} },
    call('fail'),
  ]);
  assert.match(chart.content, /^Sales\n\[A file \(image\/png\) follows/);
  assert.deepEqual(fail, { role: 'tool', tool_call_id: 'fail', content: 'Error: Out of stock' });
  assert.deepEqual(
    [files.role, ...files.content.map(({ type }) => type)],
    ['user', 'text', 'image_url', 'file'],
  );
  assert.equal(files.content[1].image_url.url, `data:image/png;base64,${PIXEL}`);
  assert.deepEqual(await run(undefined), []);
});

test('every result becomes something that the APIs accept, and says nothing twice', async (t) => {
  const blob = (mimeType, bytes) => ({
    type: 'resource',
    resource: { uri: 'x://b', mimeType, blob: btoa(bytes) },
  });
  const cases = [
    [{ content: [text(' ')] }, ['The tool returned nothing.']],
    [{ content: [], isError: true }, ['The tool failed.']],
    [{ content: [text('No'), image()], isError: true }, ['No\n[A file (image/png) cannot be shown.]']],
    [{ content: [text('Found 1')], structuredContent: { ids: [7] } }, ['Found 1', '{"ids":[7]}']],
    [{ content: [text('{ "b": 2, "a": 1 }')], structuredContent: { a: 1, b: 2 } }, ['{ "b": 2, "a": 1 }']],
    [{ content: [text('Hi')], structuredContent: { result: 'Hi' } }, ['Hi']],
    [{ content: [image('IMAGE/JPG')], structuredContent: { content: [image('IMAGE/JPG')] } }, ['image/jpeg']],
    [{ content: [image('image/tiff')] }, ['[Content (image/tiff, 8 bytes) cannot be shown.]']],
    [
      { content: [{ ...image('audio/wav'), type: 'audio' }] },
      ['[Content (audio/wav, 8 bytes) cannot be shown.]'],
    ],
    [{ content: [blob('text/csv; charset=utf-8', 'a,b')] }, ['[x://b]\na,b']],
    [{ content: [blob(undefined, 'abc')] }, ['[x://b (unknown type, 3 bytes) cannot be shown.]']],
    [{ content: [{ type: 'resource', resource: { uri: 'x://t', text: 'Note' } }] }, ['[x://t]\nNote']],
    [{ content: [{ type: 'resource_link', name: 'Order', uri: 'x://o' }] }, ['[Link to Order: x://o]']],
  ];
  const { run } = await anthropicTools(
    listing(t, [{ name: 'get' }], (params) => cases[params.arguments.at][0]),
  );
  for (const [at, [, expected]] of cases.entries()) {
    const [{ content }] = await run([use('get', { at })]);
    assert.deepEqual(
      content.map((block) => block.text ?? block.source.media_type),
      expected,
    );
  }
});

test('names fit the APIs, stay apart and map back', async (t) => {
  const name = fc.oneof(
    fc.string({ unit: fc.constantFrom(...'a._/ 天'), minLength: 1, maxLength: 3 }),
    fc
      .string({ unit: fc.constantFrom('a', '.'), maxLength: 3 })
      .map((part) => 'x'.repeat(30) + part + 'x'.repeat(60)),
    fc.constantFrom('__proto__', 'constructor'),
  );
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(name, { minLength: 1, maxLength: 12 }), async (names) => {
      const client = listing(
        t,
        names.map((name) => ({ name, description: name })),
        (params) => ({ content: [text(`<${params.name}>`)] }),
      );
      const tools = Object.entries(await aiTools(client));
      assert.equal(tools.length, names.length);
      for (const [fitted, tool] of tools) {
        assert.match(fitted, /^[\w-]{1,64}$/);
        if (/^[\w-]{1,64}$/.test(tool.description)) assert.equal(fitted, tool.description);
        assert.equal((await tool.execute({}, {})).content[0].text, `<${tool.description}>`);
      }
    }),
    { seed: 18, numRuns: 25 },
  );
});

test('schemas that would fail the whole request are rewritten, and take the same arguments', async (t) => {
  const [string, number] = [{ type: 'string' }, { type: 'number' }];
  const schemas = {
    bare: [{}, {}, undefined],
    union: [
      {
        anyOf: [
          { properties: { kind: { const: 'id' }, id: number }, required: ['kind', 'id'] },
          {
            properties: { kind: { const: 'near' }, near: { $ref: '#/anyOf/0/properties/id' } },
            required: ['kind'],
          },
        ],
      },
      { kind: 'near', near: 3 },
      { kind: 'near', near: 'x' },
    ],
    referred: [
      { $ref: '#/$defs/Query', $defs: { Query: { properties: { q: string }, required: ['q'] } } },
      { q: 'a' },
      {},
    ],
    older: [
      {
        $schema: 'http://json-schema.org/draft-07/schema#',
        properties: {
          pair: { type: 'array', items: [string, number], additionalItems: false },
          second: { $ref: '#/properties/pair/items/1' },
          any: { type: 'array', default: { type: 'array' } },
        },
      },
      { pair: ['a', 1], second: 2, any: [1] },
      { pair: ['a', 1, 2] },
    ],
    odd: [
      { properties: { $filter: string, 'ids[]': number }, required: ['$filter'] },
      { _filter: 'a', ids_: 1 },
      {},
    ],
  };
  const listed = Object.entries(schemas).map(([name, [schema]]) => ({
    name,
    inputSchema: { type: 'object', ...schema },
  }));
  const { tools, run } = await anthropicTools(listing(t, listed));
  for (const { name, input_schema: schema } of tools) {
    const [, good, bad] = schemas[name];
    assert.deepEqual(
      Object.keys(schema).filter((key) => /Of$|^\$(ref|schema)/.test(key)),
      [],
    );
    for (const key of Object.keys(schema.properties)) assert.match(key, /^[\w.-]{1,64}$/);
    const fits = new Ajv2020({ strict: false }).compile(schema);
    assert.ok(fits(good) && !fits(bad), name);
    assert.equal((await run([use(name, good)]))[0].is_error, false, name);
  }
  const { union, older } = Object.fromEntries(tools.map((tool) => [tool.name, tool.input_schema]));
  assert.deepEqual(union.required, ['kind']);
  assert.match(union.description, /must also fit.*"required":\["kind","id"\]/);
  assert.deepEqual(older.properties.any, { type: 'array', items: {}, default: { type: 'array' } });
  const [{ content }] = await run([use('odd', { _filter: 'a', ids_: 1 })]);
  assert.deepEqual(JSON.parse(content[0].text), { $filter: 'a', 'ids[]': 1 });
});

test("a model can call neither a filtered tool nor an app's own", async (t) => {
  const client = listing(t, [
    { name: 'read' },
    { name: 'erase' },
    { name: 'poll', _meta: { ui: { visibility: ['app'] } } },
  ]);
  const { tools, run } = await anthropicTools(client, { filter: ({ name }) => name !== 'erase' });
  assert.deepEqual(
    tools.map(({ name }) => name),
    ['read'],
  );
  const results = await run(['read', 'erase', 'poll'].map((name) => use(name)));
  assert.deepEqual(
    results.map(({ is_error }) => is_error),
    [false, true, true],
  );
  assert.deepEqual(await aiTools(connect(t, testServer())), {});
});

test('a failure on our side goes to onError, and its text is kept from the model', async (t) => {
  const { client } = shop(t);
  const errors = [];
  const { run } = await anthropicTools(client, {
    onError: (error, tool) => errors.push([tool.name, error.message]),
  });
  client.use(() => () => Promise.reject(new LocalError('closed', 'Bad key hunter2')));
  const [{ content, is_error }] = await run([use('chart')]);
  assert.deepEqual([is_error, errors], [true, [['chart', 'Bad key hunter2']]]);
  assert.equal(
    content[0].text,
    'The call ended without a result (closed). It may or may not have had its effect.',
  );
});

test('read-only calls run together, and the others alone and in order', async (t) => {
  const [server, events] = [testServer(), []];
  for (const name of ['read', 'write']) {
    server.tool({ name, annotations: { readOnlyHint: name === 'read' } }, async () => {
      events.push(name);
      await new Promise(setImmediate);
      events.push('end');
    });
  }
  const { run } = await anthropicTools(connect(t, server));
  await run(['write', 'write', 'read', 'read', 'write'].map((name) => use(name)));
  assert.equal(events.join(' '), 'write end write end read read end end write end');
});
