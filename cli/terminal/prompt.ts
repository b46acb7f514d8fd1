import type { GetPromptResult } from 'mcpwright';
import { InputError } from '../../generator/input-error.js';
import { print } from '../print.js';
import { splitFields } from './arguments.js';
import { withServer, type ConnectionOptions, type Session } from './connect.js';
import { describeBlock } from './content.js';
import { withUser } from './with-user.js';

export interface PromptOptions extends ConnectionOptions {
  name: string;
  fields?: string[];
}

/** Most servers drop an argument that they do not know, so a misspelt one would go unnoticed. */
async function assertKnown(
  { client, signal, redactor }: Session,
  name: string,
  given: string[],
): Promise<void> {
  for await (const prompt of client.prompts({ signal })) {
    if (prompt.name !== name) continue;
    const known = (redactor.inData(prompt).arguments ?? []).map((argument) => argument.name);
    const unknown = given.find((argument) => !known.includes(argument));
    if (unknown === undefined) return;
    throw new InputError(`The prompt has no argument "${unknown}". It takes: ${known.join(', ') || 'none'}.`);
  }
}

function describe({ messages }: GetPromptResult): string {
  const texts = messages.map(({ role, content }) => `${role}: ${describeBlock(content)}`);
  return texts.join('\n\n').replaceAll('\r\n', '\n');
}

export async function runPrompt(options: PromptOptions): Promise<void> {
  const args = Object.fromEntries(splitFields(options.fields, 'prompt'));
  const result = await withServer(
    options,
    (session) =>
      withUser(session, options, async (requestOptions) => {
        if (options.fields?.length) await assertKnown(session, options.name, Object.keys(args));
        return session.client.getPrompt(options.name, args, requestOptions);
      }),
    { owning: options.name },
  );
  if (result) print((options.json ?? !process.stdout.isTTY) ? JSON.stringify(result) : describe(result));
}
