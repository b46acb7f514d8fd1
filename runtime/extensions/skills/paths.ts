// A path here is decoded text with `/` between its names, such as `references/año 1.md`. The empty path is the root.
import { SKILL_FILE } from '../../../generated/extensions/skills/index.js';

/** Whether a name is one step down, and no more, wherever a host may save the file. */
export function isPlainName(name: string): boolean {
  return !/^\.{0,2}$|[/\\\p{Cc}\p{Cs}]/u.test(name);
}

/** @see https://agentskills.io/specification#name-field */
export function isSkillName(name: string): boolean {
  return name.length <= 64 && /^[a-z\d]+(-[a-z\d]+)*$/.test(name);
}

export function joinPath(...parts: string[]): string {
  return parts.filter(Boolean).join('/');
}

export function lastName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** Returns the directories above a path, from the outermost, and without the root. */
export function parentsOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

/** Returns the name in `directory` through which `path` is reached, if it lies below that directory. */
export function stepToward(path: string, directory: string): string | undefined {
  const prefix = directory && `${directory}/`;
  return path.startsWith(prefix) ? path.slice(prefix.length).split('/', 1)[0] : undefined;
}

/** Escapes all but the unreserved characters, so that the result fits an authority, a path and a URI template. */
export function encodePath(path: string): string {
  return encodeURIComponent(path)
    .replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%2F', '/');
}

/** Text that is not well escaped, such as `100%.md`, stands for itself. */
export function decodeName(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Returns the path that a URI has after `base`, which ends in a slash, or `undefined` if it may lead anywhere else. */
export function pathAfter(base: string, uri: string): string | undefined {
  if (!uri.startsWith(base) || /[?#]/.test(uri)) return undefined;
  const names = uri.slice(base.length).split('/').map(decodeName);
  return names.every(isPlainName) ? names.join('/') : undefined;
}

/** Returns the directory of a `SKILL.md`, given its path or its URI, and `undefined` for any other file. */
export function skillRootOf(file: string): string | undefined {
  return file.endsWith(`/${SKILL_FILE}`) ? file.slice(0, -SKILL_FILE.length - 1) : undefined;
}
