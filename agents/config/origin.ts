import { homedir } from 'node:os';
import { basename, dirname, relative, resolve, sep } from 'node:path';

/** What follows from where a config lies. */
export interface Origin {
  /** Where relative paths start, and where a server runs by default. */
  readonly folder: string;
  /** What `${workspaceFolder}` stands for. */
  readonly workspace: string;
  /** Gemini CLI fills in `$NAME` without braces, and counts every timeout in milliseconds. */
  readonly isGemini: boolean;
}

/** The folders in which hosts keep a project's config. */
const HOST_FOLDER = /^\.(vscode|cursor|gemini|roo|zed|copilot)$/;
/** The places below the home folder in which hosts keep a user's config, which belongs to no project. */
const USER_FOLDER = /^($|(\.config|\.codeium|Library\/Application Support|AppData\/Roaming)\/)/;

/** @param path The config's file. An object that was passed in code has none. */
export function originOf(path: string | undefined): Origin {
  const here = process.cwd();
  if (path === undefined) return { folder: here, workspace: here, isGemini: false };
  const parent = dirname(resolve(path));
  const folder = HOST_FOLDER.test(basename(parent)) ? dirname(parent) : parent;
  const isUsers = USER_FOLDER.test(relative(homedir(), folder).replaceAll(sep, '/'));
  return { folder, workspace: isUsers ? here : folder, isGemini: basename(parent) === '.gemini' };
}
