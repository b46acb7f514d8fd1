import { Client } from 'mcpwright/client';
import { OAuthError } from 'mcpwright/oauth';
import { listSkills, SkillVerificationError } from 'mcpwright/skills';
import { authFor } from './client-auth.js';

const { httpTransport } = await (process.env.BRIDGE
  ? import('mcpwright/bridge')
  : import('mcpwright/client'));
const url = process.argv.at(-1)!;
const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? '';
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const isAuth = scenario.startsWith('auth/');

const client = new Client({
  name: 'mcpwright-conformance',
  version: '1.0.0',
  transport: httpTransport(url, { auth: isAuth ? authFor(scenario, context) : undefined }),
  async onElicit() {
    if (scenario === 'elicitation-sep1034-client-defaults') return { action: 'accept', content: {} };
    // Another call in the middle of a flow must carry nothing of that flow.
    await client.callTool('test_mrtr_unrelated');
    return { action: 'accept', content: { confirmed: true } };
  },
});

async function callEveryTool() {
  for await (const { name } of client.tools()) await client.callTool(name);
}

/** Does what a model would: it loads each skill, and then reads its other files. */
async function useEverySkill() {
  for await (const skill of listSkills(client)) {
    const { path } = await skill.load();
    for (const file of skill.files) if (file !== path) await skill.read(file);
  }
}

const scripts: Record<string, () => Promise<unknown>> = {
  async tools_call() {
    await client.listTools();
    await client.callTool('add_numbers', { a: 19, b: 23 });
  },
  initialize: () => client.listTools(),
  'elicitation-sep1034-client-defaults': callEveryTool,
  'sse-retry': callEveryTool,
  'request-metadata': () => client.discover(),
  'sep-2322-client-request-state': callEveryTool,
  async 'http-standard-headers'() {
    await callEveryTool();
    for await (const { uri } of client.resources()) await client.readResource(uri);
    for await (const { name } of client.prompts()) await client.getPrompt(name);
  },
  async 'http-custom-headers'() {
    await client.listTools();
    for (const call of context.toolCalls) await client.callTool(call.name, call.arguments);
  },
  async 'http-invalid-tool-headers'() {
    for await (const { name } of client.tools()) await client.callTool(name, { region: 'north' });
  },
  'json-schema-ref-no-deref': () => client.listTools(),
  async 'json-schema-2020-12-preservation'() {
    const { tools } = await client.listTools();
    const schema = tools.find(({ name }) => name === 'json_schema_2020_12_tool')?.inputSchema;
    await client.callTool('json_schema_echo', { schema });
  },
  async 'sep-2640-client-no-prefetch'() {
    for await (const skill of listSkills(client)) await skill.fingerprint();
  },
  'sep-2640-client-verify-digest': useEverySkill,
  'sep-2640-client-verify-size': useEverySkill,
  'sep-2640-client-verify-frontmatter': useEverySkill,
};

const script = isAuth ? callEveryTool : scripts[scenario];
if (!script) throw new Error(`There is no script for the scenario "${scenario}".`);

let ending = 'completed';
try {
  await script();
} catch (error) {
  console.error(error);
  if (error instanceof OAuthError) ending = `refused: ${error.code}`;
  else if (error instanceof SkillVerificationError) ending = `refused: ${error.reason}`;
  else ending = `failed: ${(error as { code?: unknown }).code}`;
  process.exitCode = 1;
}
await client.close();
// The suite keeps our output but not our exit code. A client that crashed or hung never prints this.
process.once('beforeExit', () => console.log(ending));
