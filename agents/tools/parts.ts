import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '../../runtime/index.js';
import { isObject } from '../../runtime/util/json.js';

/** The kinds of image that OpenAI and Anthropic both take. Another would fail the whole request. */
const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'] as const;
export type ImageType = (typeof IMAGE_TYPES)[number];
export const PDF = 'application/pdf';

/** A piece of a tool's result that any of the model APIs can carry. `data` is base64. */
export type Part =
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'image'; readonly mimeType: ImageType; readonly data: string }
  | { readonly type: 'pdf'; readonly mimeType: typeof PDF; readonly data: string; readonly filename: string };

function textPart(text: string): Part {
  return { type: 'text', text };
}

function bytesPart(data: string, givenType = 'unknown type', uri?: string): Part {
  const type = givenType
    .toLowerCase()
    .replace(/\s*;.*/s, '')
    .replace('image/jpg', 'image/jpeg');
  const imageType = IMAGE_TYPES.find((each) => each === type);
  if (data && imageType) return { type: 'image', mimeType: imageType, data };
  if (data && type === PDF)
    return {
      type: 'pdf',
      mimeType: PDF,
      data,
      filename: /\/([\w.-]+\.pdf)$/i.exec(uri ?? '')?.[1] ?? 'file.pdf',
    };
  const bytes = Buffer.from(data, 'base64');
  if (/^text\/|[/+](json|xml)$/.test(type)) return textPart(`[${uri ?? type}]\n${bytes.toString()}`);
  return textPart(`[${uri ?? 'Content'} (${type}, ${bytes.length} bytes) cannot be shown.]`);
}

function partOf(block: ContentBlock): Part {
  if (block.type === 'text') return textPart(block.text);
  if (block.type === 'resource_link') {
    const { name, uri, description } = block;
    return textPart(`[Link to ${name}: ${uri}]${description ? ` ${description}` : ''}`);
  }
  if (block.type === 'image' || block.type === 'audio') return bytesPart(block.data, block.mimeType);
  // An SDK from a newer schema may have more kinds of block.
  const kind: string = block.type;
  if (block.type !== 'resource') return textPart(`[Content (${kind}) cannot be shown.]`);
  const { resource } = block;
  return 'text' in resource
    ? textPart(`[${resource.uri}]\n${resource.text}`)
    : bytesPart(resource.blob, resource.mimeType, resource.uri);
}

/** Whether the content says the same already. Many servers wrap it, as in `{ result: text }`. */
function isInContent(structured: unknown, content: ContentBlock[]): boolean {
  const members = isObject(structured) ? Object.values(structured) : [];
  const forms = members.length === 1 ? [structured, members[0]] : [structured];
  const spells = (text: string, form: unknown): boolean => {
    try {
      return text === form || isDeepStrictEqual(JSON.parse(text), form);
    } catch {
      return false;
    }
  };
  return forms.some(
    (form) =>
      (content.length > 0 && isDeepStrictEqual(form, content)) ||
      content.some((block) => block.type === 'text' && spells(block.text, form)),
  );
}

/** Returns what a model should see of a result, which is at least one part. A failure has only text. */
export function partsOf({ content, structuredContent, isError }: CallToolResult): Part[] {
  // Anthropic refuses a blank text, and an image in a failure.
  const parts = content.map(partOf).filter((part) => part.type !== 'text' || part.text.trim() !== '');
  if (structuredContent !== undefined && !isInContent(structuredContent, content))
    parts.push(textPart(JSON.stringify(structuredContent)));
  if (parts.length === 0) return [textPart(isError ? 'The tool failed.' : 'The tool returned nothing.')];
  return isError ? [textPart(textOf(parts, 'cannot be shown'))] : parts;
}

/** Joins parts into one text, in which a note stands for each file and says what became of it. */
export function textOf(parts: readonly Part[], fate: string): string {
  return parts
    .map((part) => (part.type === 'text' ? part.text : `[A file (${part.mimeType}) ${fate}.]`))
    .join('\n');
}

/** Returns the text of parts that are all text, and otherwise `undefined`. */
export function onlyText(parts: readonly Part[]): string | undefined {
  return parts.every((part) => part.type === 'text') ? textOf(parts, '') : undefined;
}
