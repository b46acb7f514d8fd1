import { resolve } from 'node:path';
import { isObject } from '../../runtime/util/json.js';
import { explainFailure, quote } from '../../runtime/util/text.js';
import { readEnvFile } from './env-file.js';
import { Fields } from './fields.js';
import type { Origin } from './origin.js';
import type { DisabledEntry, EntryOAuth, HttpEntry, StdioEntry } from './types.js';
import type { Variables } from './variables.js';

type Unnamed<Entry> = Entry extends unknown ? Omit<Entry, 'name' | 'prefix'> : never;

/** Gemini CLI prefers `httpUrl` to `url`, and Windsurf writes `serverUrl`. */
const URL_NAMES = ['httpUrl', 'url', 'serverUrl'];
/** Roo and Cline count a timeout in seconds, up to this many. Other hosts count milliseconds. */
const MAX_TIMEOUT_SECONDS = 3600;

function stdioEntry(fields: Fields, variables: Variables, { folder }: Origin): Unnamed<StdioEntry> {
  const command = variables.inPath(fields.text('command') ?? '');
  if (command.trim() === '') throw new TypeError('It needs a "command".');
  if (fields.flag('sandboxEnabled'))
    throw new TypeError('It asks for a sandbox with "sandboxEnabled", and would run without one here.');

  const pathOf = (text: string): string => resolve(folder, variables.inPath(text));
  const envFile = fields.text('envFile');
  const envPath = envFile && pathOf(envFile);
  const env = {
    ...(envPath && explainFailure('Its "envFile" cannot be read.', () => readEnvFile(envPath))),
    ...Object.fromEntries(
      fields.pairs('env').map(([name, value]) => [name, value && variables.inValue(value)]),
    ),
  };
  const args = (fields.list('args') ?? []).map((argument) => variables.inText(argument, env));
  return { type: 'stdio', command, args, env, cwd: pathOf(fields.text('cwd') ?? '.') };
}

function readHeaders(fields: Fields, variables: Variables): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [name, given] of fields.pairs('headers')) {
    if (given === undefined) continue;
    // A name with a colon or a space in it may be a whole header, secret and all.
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name))
      throw new TypeError('The name of one of its "headers" has characters that HTTP forbids.');
    if (headers.has(name.toLowerCase())) throw new TypeError(`It has the header ${quote(name)} twice.`);
    const value = variables.inValue(given).trim();
    if (/^(bearer|basic)$/i.test(value))
      throw new TypeError(
        `The header ${quote(name)} has no credential after "${value}". Is a variable empty?`,
      );
    headers.set(name.toLowerCase(), value);
  }
  return Object.fromEntries(headers);
}

/** Reads `oauth` as Claude Code, VS Code and Gemini CLI write it, or Cursor's `auth`. */
function readOAuth(fields: Fields | undefined, variables: Variables): EntryOAuth {
  if (!fields) return {};
  const text = (...names: string[]): string | undefined =>
    variables.inValue(fields.text(...names) ?? '') || undefined;
  const port = text('callbackPort');
  const oauth = {
    clientId: text('clientId', 'CLIENT_ID'),
    clientSecret: text('clientSecret', 'CLIENT_SECRET'),
    issuer: text('issuer'),
    scopes: fields.words('scopes'),
    redirectUri: text('redirectUri') ?? (port && `http://localhost:${port}/callback`),
  };
  if (oauth.clientSecret && !(oauth.clientId && oauth.issuer)) {
    throw new TypeError(
      'Its client secret needs the client\'s id and an "issuer" beside it, so that only the issuer that registered the client is shown the secret.',
    );
  }
  return oauth;
}

function httpEntry(fields: Fields, variables: Variables): Unnamed<HttpEntry> {
  const url = variables.inText(fields.text(...URL_NAMES) ?? '').trim();
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new TypeError('It needs a "url" that begins with https:// or http://.');
  const { username, password } = new URL(url);
  if (username || password)
    throw new TypeError('Its "url" must hold no user name or password. Send them in "headers".');
  if (fields.find('headersHelper'))
    throw new TypeError('"headersHelper" is not supported. Put a variable in "headers" instead.');
  const oauth = readOAuth(fields.object('oauth', 'auth'), variables);
  return { type: 'http', url, headers: readHeaders(fields, variables), oauth };
}

function transportOf(fields: Fields): 'stdio' | 'http' {
  const type = fields.text('type', 'transport');
  if (type === undefined) {
    const [command, url] = [fields.find('command'), fields.find(...URL_NAMES)];
    if (command && url) throw new TypeError(`It has both a "command" and a "${url}". Keep one of them.`);
    if (!command && !url) throw new TypeError('It needs a "command" or a "url".');
    return command ? 'stdio' : 'http';
  }
  if (/^(stdio|local)$/i.test(type)) return 'stdio';
  if (/^((streamable[-_]?)?http|remote)$/i.test(type)) return 'http';
  const advice = type === 'sse' ? ' Most such servers also have an "http" endpoint, often at /mcp.' : '';
  throw new TypeError(`The type ${quote(type)} is not supported, only "stdio" and "http".${advice}`);
}

function timeoutOf(fields: Fields, { isGemini }: Origin): number | undefined {
  const text = fields.text('timeout');
  if (text === undefined) return undefined;
  const timeout = Number(text);
  if (!(timeout > 0)) throw new TypeError('"timeout" must be a number above 0.');
  return Math.ceil(isGemini || timeout > MAX_TIMEOUT_SECONDS ? timeout : timeout * 1000);
}

/**
 * Reads one entry, in any host's spelling. It ignores the members that only a host's own interface uses.
 * @throws A `TypeError` that says what is wrong with the entry.
 */
export function readEntry(
  given: unknown,
  variables: Variables,
  origin: Origin,
): Unnamed<StdioEntry | HttpEntry | DisabledEntry> {
  if (!isObject(given)) throw new TypeError('It must be an object with a "command" or a "url".');
  const fields = new Fields(given);
  if (fields.flag('disabled') || fields.flag('enabled') === false) return { type: 'disabled' };

  const included = fields.list('includeTools', 'tools');
  const excludeTools = ['excludeTools', 'disabledTools'].flatMap((name) => fields.list(name) ?? []);
  return {
    ...(transportOf(fields) === 'stdio'
      ? stdioEntry(fields, variables, origin)
      : httpEntry(fields, variables)),
    includeTools: excludeTools.includes('*') ? [] : included?.includes('*') ? undefined : included,
    excludeTools,
    timeoutMs: timeoutOf(fields, origin),
  };
}
