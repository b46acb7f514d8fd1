import { MetaKey, MethodNotFoundError } from 'mcpwright';
import type { Implementation, Prompt, Resource, ResourceTemplate, ServerCapabilities, Tool } from 'mcpwright';
import { revisionOf } from 'mcpwright/bridge';
import { EXTENSION_ID as EVENTS, listEvents, type EventDescriptor } from 'mcpwright/events';
import { EXTENSION_ID as SKILLS, listSkills, type Skill } from 'mcpwright/skills';
import type { Session } from './connect.js';

/** All that a server says of itself. */
export interface ServerListing {
  server?: Implementation;
  /** The revision of MCP that it speaks. */
  revision: string;
  instructions?: string;
  capabilities: ServerCapabilities;
  tools: Tool[];
  prompts: Prompt[];
  resources: Resource[];
  resourceTemplates: ResourceTemplate[];
  skills: Skill[];
  events: EventDescriptor[];
}

async function collectIfOffered<Item>(offered: unknown, pages: AsyncIterable<Item>): Promise<Item[]> {
  const items: Item[] = [];
  if (offered) for await (const item of pages) items.push(item);
  return items;
}

/** One capability covers resources and templates, and many servers answer for only one of them. */
function emptyIfMethodNotFound(error: unknown): never[] {
  if (error instanceof MethodNotFoundError) return [];
  throw error;
}

/**
 * Reads every page of every list. `resources: false` skips the resources, skills and event types, which can be endless
 * and which a typed client does not need.
 */
export async function readListing(
  { client, signal, redactor }: Session,
  { resources = true } = {},
): Promise<ServerListing> {
  const discovery = await client.discover({ signal });
  const { capabilities, instructions, _meta } = discovery;
  const extensions = resources ? capabilities.extensions : undefined;
  return redactor.inData({
    server: _meta?.[MetaKey.serverInfo],
    revision: revisionOf(discovery),
    instructions,
    capabilities,
    tools: await collectIfOffered(capabilities.tools, client.tools({ signal })),
    prompts: await collectIfOffered(capabilities.prompts, client.prompts({ signal })),
    resources: await collectIfOffered(
      resources && capabilities.resources,
      client.resources({ signal }),
    ).catch(emptyIfMethodNotFound),
    resourceTemplates: await collectIfOffered(
      capabilities.resources,
      client.resourceTemplates({ signal }),
    ).catch(emptyIfMethodNotFound),
    skills: (await collectIfOffered(extensions?.[SKILLS], listSkills(client, { signal }))).map(
      ({ entry }) => entry,
    ),
    events: await collectIfOffered(extensions?.[EVENTS], listEvents(client, { signal })),
  });
}
