import type { Client } from '../../runtime/client/index.js';
import type { CallToolResult } from '../../runtime/index.js';
import type { ObjectSchema } from './input-schema.js';
import { onlyText, partsOf, type Part } from './parts.js';
import { Toolbox, type ModelToolsOptions } from './toolbox.js';

/** A Standard Schema that lets every value through, since the server checks and repairs its own arguments. */
export interface AiInputSchema {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => { value: unknown };
    readonly jsonSchema: { input(): Record<string, unknown>; output(): Record<string, unknown> };
  };
}

type AiPart =
  | { type: 'text'; text: string }
  | { type: 'image-data'; data: string; mediaType: string }
  | { type: 'file-data'; data: string; mediaType: string; filename: string };

/** What `ai` sends to the model as a tool's result. */
export type AiToolOutput =
  | { type: 'text'; value: string }
  | { type: 'error-text'; value: string }
  | { type: 'content'; value: AiPart[] };

/** A tool in the shape that version 6 of Vercel's `ai` takes. Its output is the server's whole result. */
export interface AiTool {
  type: 'dynamic';
  title?: string;
  description?: string;
  inputSchema: AiInputSchema;
  execute(input: unknown, options: { abortSignal?: AbortSignal | undefined }): Promise<CallToolResult>;
  toModelOutput(options: { output: CallToolResult }): AiToolOutput;
}

/**
 * `ai` closes every object of a Standard Schema, after which a model cannot fill in a free-form one. It leaves alone
 * a schema that has its own mark. The mark has a private type, so the Standard Schema is what the compiler sees.
 */
function inputSchemaOf(schema: ObjectSchema): AiInputSchema {
  const copy = (): ObjectSchema => structuredClone(schema);
  const marked = { [Symbol.for('vercel.ai.schema')]: true, jsonSchema: schema, validate: undefined };
  const jsonSchema = { input: copy, output: copy };
  return {
    ...marked,
    '~standard': { version: 1, vendor: 'mcpwright', validate: (value) => ({ value }), jsonSchema },
  };
}

function aiPart(part: Part): AiPart {
  if (part.type === 'text') return part;
  const file = { data: part.data, mediaType: part.mimeType };
  return part.type === 'image'
    ? { type: 'image-data', ...file }
    : { type: 'file-data', ...file, filename: part.filename };
}

function toModelOutput({ output }: { output: CallToolResult }): AiToolOutput {
  const parts = partsOf(output);
  const text = onlyText(parts);
  if (text === undefined) return { type: 'content', value: parts.map(aiPart) };
  return { type: output.isError ? 'error-text' : 'text', value: text };
}

/**
 * Returns a client's tools for the `tools` option of Vercel's `ai`.
 *
 * @example
 * const { text } = await generateText({ model, tools: await aiTools(client), prompt, stopWhen: stepCountIs(10) });
 */
export async function aiTools(
  client: Client,
  options: ModelToolsOptions = {},
): Promise<Record<string, AiTool>> {
  const toolbox = await Toolbox.of(client, options);
  return Object.fromEntries(
    toolbox.tools.map(({ name, description, schema, tool }): [string, AiTool] => [
      name,
      {
        type: 'dynamic',
        title: tool.title ?? tool.annotations?.title,
        description,
        inputSchema: inputSchemaOf(schema),
        execute: (input, { abortSignal }) => toolbox.run({ name, input }, { signal: abortSignal }),
        toModelOutput,
      },
    ]),
  );
}
