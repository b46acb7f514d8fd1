import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock, Tool } from 'mcpwright';
import { print, printError } from '../print.js';
import { readJsonArguments, splitFields, typedFields } from './arguments.js';
import { withServer, type ConnectionOptions, type Session } from './connect.js';
import { describeBlock } from './content.js';
import { ExitCode } from './failures.js';
import { withUser } from './with-user.js';

export interface CallOptions extends ConnectionOptions {
  tool: string;
  fields?: string[];
  args?: string;
}

function isTextMirror(block: ContentBlock, structured: unknown): boolean {
  try {
    return block.type === 'text' && isDeepStrictEqual(JSON.parse(block.text), structured);
  } catch {
    return false;
  }
}

function describeResult({ content, structuredContent }: CallToolResult): string {
  const blocks = content.filter((block) => !isTextMirror(block, structuredContent)).map(describeBlock);
  if (structuredContent !== undefined) blocks.push(JSON.stringify(structuredContent, null, 2));
  return blocks.join('\n').replaceAll('\r\n', '\n');
}

/**
 * Finds a tool in the server's list. Listing also teaches the client the tool's output schema and its mirrored
 * headers.
 */
async function findTool({ client, signal }: Session, name: string): Promise<Tool | undefined> {
  for await (const tool of client.tools({ signal })) if (tool.name === name) return tool;
  return undefined;
}

export async function runCall(options: CallOptions): Promise<void> {
  const pairs = splitFields(options.fields, 'tool');
  const given = await readJsonArguments(options.args);

  const callTool = async (session: Session): Promise<CallToolResult> => {
    const { client, redactor } = session;
    return withUser(session, options, async (requestOptions, bar) => {
      const args = {
        ...given,
        ...typedFields(pairs, redactor.inData(await findTool(session, options.tool))),
      };
      return client.callTool(options.tool, args, {
        ...requestOptions,
        onTask: ({ status, statusMessage }) => bar.showStatus(status, redactor.inData(statusMessage)),
      });
    });
  };

  const result = await withServer(options, callTool, { owning: options.tool });
  if (!result) return;
  if (result.isError) process.exitCode = ExitCode.toolError;
  if (options.json ?? !process.stdout.isTTY) print(JSON.stringify(result));
  else if (result.isError) printError(`The tool failed: ${describeResult(result)}`);
  else print(describeResult(result));
}
