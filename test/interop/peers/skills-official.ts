import * as sdk from '@modelcontextprotocol/server';
import { memorySkillFiles, SkillsExtension } from '@modelcontextprotocol/server/ext/skills';
import { loadSkills } from '@modelcontextprotocol/server/ext/skills/node';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { AWKWARD, skillText, under } from '../../skills/support.js';
import { serveFetch } from './serve-fetch.js';
import { DAILY } from './skills-shapes.js';

const [transport, era, folder] = process.argv.slice(2);
const options = { prefix: 'acme', pageSize: 1, strict: true };
const daily = { uri: 'reports://eu/daily/SKILL.md', frontmatter: DAILY, resources: 'dynamic' };
const files = {
  [daily.uri]: `---\nname: daily\ndescription: ${DAILY.description}\n---\nReport.`,
  'reports://eu/daily/today.txt': 'Sunny',
};

/** The three ways in which the official server gets skills. A server takes only one. */
const extensions = {
  folder: await loadSkills(folder, options),
  memory: await SkillsExtension.load(
    memorySkillFiles(under('forms', { ...AWKWARD, 'inner/SKILL.md': skillText('inner') })),
    options,
  ),
  source: new SkillsExtension({
    baseUri: 'reports://',
    source: {
      list: async () => ({ skills: [] }),
      get: async (uri) => (uri === daily.uri ? daily : undefined),
      read: async (uri) => (files[uri] ? { text: files[uri] } : undefined),
      readDirectory: async () => ({
        resources: Object.keys(files).map((uri) => ({ uri, name: uri.split('/').at(-1) })),
      }),
    },
  }),
};
const builder = (kind) => () =>
  new sdk.McpServer({ name: 'shelf', version: '1.0.0' }, { extensions: [extensions[kind]] });

if (transport === 'http') {
  const handlerOf = (kind) =>
    era === 'older' ? sdk.legacyStatelessFallback(builder(kind)) : sdk.createMcpHandler(builder(kind)).fetch;
  const handlers = Object.fromEntries(
    Object.keys(extensions).map((kind) => [`/mcp/${kind}`, handlerOf(kind)]),
  );
  serveFetch((request) => handlers[new URL(request.url).pathname](request));
} else if (era === 'older') await builder('folder')().connect(new StdioServerTransport());
else serveStdio(builder('folder'));
