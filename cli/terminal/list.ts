import type { Tool } from 'mcpwright';
import type { Skill } from 'mcpwright/skills';
import { print } from '../print.js';
import { withServer, type ConnectionOptions } from './connect.js';
import { fieldsOf } from './fields.js';
import { truncate, oneLine, formatTable } from './layout.js';
import { readListing, type ServerListing } from './listing.js';

/** Lists the required arguments first, and then the optional ones with a question mark. */
function argumentList(fields: { name: string; required?: boolean }[]): string {
  const named = (required: boolean) =>
    fields.filter((field) => Boolean(field.required) === required).map(({ name }) => name);
  return [...named(true), ...named(false).map((name) => `${name}?`)].join(', ');
}

function argumentsOf(tool: Tool): string {
  return argumentList([...fieldsOf(tool).fields].map(([name, { required }]) => ({ name, required })));
}

/** Returns the test of whether a URI or a template lies in the directory of one of the skills. */
function skillFileTest(skills: Skill[]): (uri: string) => boolean {
  const roots = new Set(skills.map(({ uri }) => uri.slice(0, uri.lastIndexOf('/'))));
  const lengths = [...new Set([...roots].map(({ length }) => length))];
  return (uri) => lengths.some((length) => uri[length] === '/' && roots.has(uri.slice(0, length)));
}

function formatListing(
  {
    server,
    revision,
    instructions,
    tools,
    prompts,
    resources,
    resourceTemplates,
    skills,
    events,
  }: ServerListing,
  columns: number,
): string {
  const about = ({ description, title }: { description?: string; title?: string }) =>
    description ?? title ?? '';
  const section = (headings: string[], rows: string[][]) =>
    rows.length > 0 ? [formatTable([headings, ...rows], columns).join('\n')] : [];
  const isSkillFile = skillFileTest(skills);
  const sections = [
    ...section(
      ['TOOL', 'ARGUMENTS', 'DESCRIPTION'],
      tools.map((tool) => [tool.name, argumentsOf(tool), about(tool)]),
    ),
    ...section(
      ['PROMPT', 'ARGUMENTS', 'DESCRIPTION'],
      prompts.map((prompt) => [prompt.name, argumentList(prompt.arguments ?? []), about(prompt)]),
    ),
    ...section(
      ['RESOURCE', 'URI', 'DESCRIPTION'],
      [
        ...resources.map((resource) => [resource.name, resource.uri, about(resource)]),
        ...resourceTemplates.map((template) => [template.name, template.uriTemplate, about(template)]),
      ].filter(([, uri = '']) => !isSkillFile(uri)),
    ),
    ...section(
      ['SKILL', 'URI', 'DESCRIPTION'],
      skills.map(({ uri, frontmatter }) => [frontmatter.name, uri, frontmatter.description]),
    ),
    ...section(
      ['EVENT', 'ARGUMENTS', 'DELIVERY', 'DESCRIPTION'],
      events.map(({ name, inputSchema, delivery, description = '' }) => [
        name,
        argumentsOf({ name, inputSchema: { type: 'object', ...inputSchema } }),
        delivery.join(', '),
        description,
      ]),
    ),
  ];
  const heading = [
    `${server ? `${server.name} ${server.version}` : 'A server'} (MCP ${revision})`,
    instructions,
  ].flatMap((line) => (line ? [truncate(oneLine(line), columns)] : []));
  return [
    heading.join('\n'),
    ...(sections.length > 0 ? sections : ['It offers no tools, prompts or resources.']),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export async function runList(options: ConnectionOptions): Promise<void> {
  const listing = await withServer(options, readListing);
  if (listing)
    print(
      options.json
        ? JSON.stringify(listing, null, 2)
        : formatListing(listing, process.stdout.columns || Infinity),
    );
}
