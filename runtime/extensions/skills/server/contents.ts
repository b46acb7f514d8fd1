import type { ReadResourceResult } from '../../../index.js';
import { toBase64 } from '../../../util/bytes.js';
import { exactText } from '../content.js';

const OFFICE = 'application/vnd.openxmlformats-officedocument';

/** The kinds of file that skills are known to carry. */
const MIME_TYPES: Readonly<Record<string, string>> = {
  css: 'text/css',
  csv: 'text/csv',
  docx: `${OFFICE}.wordprocessingml.document`,
  gif: 'image/gif',
  html: 'text/html',
  jpeg: 'image/jpeg',
  jpg: 'image/jpeg',
  js: 'text/javascript',
  json: 'application/json',
  md: 'text/markdown',
  mjs: 'text/javascript',
  pdf: 'application/pdf',
  png: 'image/png',
  pptx: `${OFFICE}.presentationml.presentation`,
  py: 'text/x-python',
  sh: 'application/x-sh',
  svg: 'image/svg+xml',
  ttf: 'font/ttf',
  txt: 'text/plain',
  webp: 'image/webp',
  woff2: 'font/woff2',
  xlsx: `${OFFICE}.spreadsheetml.sheet`,
  xml: 'application/xml',
  yaml: 'application/yaml',
  yml: 'application/yaml',
  zip: 'application/zip',
};

/** Returns the type that a file's ending stands for, if it is a known one. */
export function mimeTypeOf(path: string): string | undefined {
  const ending = /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '';
  return Object.hasOwn(MIME_TYPES, ending) ? MIME_TYPES[ending] : undefined;
}

/** Returns a file as `resources/read` sends it. Either form gives the client exactly the bytes that were hashed. */
export function contentsOf(uri: string, path: string, bytes: Uint8Array): ReadResourceResult['contents'] {
  // Some binary files are valid UTF-8, and JSON would take six characters for each of their zeros.
  const text = bytes.includes(0) ? undefined : exactText(bytes);
  const mimeType = mimeTypeOf(path) ?? (text === undefined ? 'application/octet-stream' : 'text/plain');
  return [text === undefined ? { uri, mimeType, blob: toBase64(bytes) } : { uri, mimeType, text }];
}
