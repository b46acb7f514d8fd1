import { InputError } from '../../generator/input-error.js';
import { isCredentialName, isLoopback } from '../../runtime/util/text.js';

export interface AddressOptions {
  url?: string;
  header?: string[];
  env?: string[];
  'allow-insecure-http'?: boolean;
  '--'?: unknown;
}

export interface HttpAddress {
  url: string;
  headers: Record<string, string>;
  /** Whether a credential may be sent to this URL. */
  trusted: boolean;
}

export interface StdioAddress {
  command: string;
  args: string[];
  env: Record<string, string>;
}

export type Address = HttpAddress | StdioAddress;

// No error message in this file repeats the user's input, since any part of it may be a secret.

function readHeaders(lines: string[]): Record<string, string> {
  const headers = new Headers();
  lines.forEach((line, at) => {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):\s*(.*)$/s.exec(line.trim()) ?? [];
    const which = lines.length > 1 ? `--header number ${at + 1}` : '--header';
    if (!name || !value) throw new InputError(`${which} must be "Name: value", in quotes.`);
    if (/[^\t\x20-\x7e\x80-\xff]/.test(value))
      throw new InputError(`${which} has characters that HTTP forbids.`);
    if (/^(bearer|basic)$/i.test(value))
      throw new InputError(
        `${which} has no credential after "${value}". Is a variable unset, or a quote missing?`,
      );
    headers.append(name, value);
  });
  return Object.fromEntries(headers);
}

function readVariable(given: string): [string, string] {
  const [, name, value = process.env[name ?? '']] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(given) ?? [];
  if (name === undefined || value === undefined)
    throw new InputError('--env must be NAME=value, or the NAME of a variable that is set.');
  return [name, value];
}

export function readAddress(options: AddressOptions): Address {
  const { url, header = [], env = [] } = options;
  const [command, ...args] = ((options['--'] ?? []) as unknown[]).map(String);
  const headers = readHeaders(header);
  if ((url === undefined) === !command)
    throw new InputError(
      'Name one server: --url URL for HTTP, or -- COMMAND [ARGS...] for stdio. Or name many with --config FILE.',
    );
  if (url === undefined) {
    if (header.length > 0)
      throw new InputError('--header is for HTTP. Give a stdio server its credentials with --env.');
    return { command: command!, args, env: Object.fromEntries(env.map(readVariable)) };
  }

  if (env.length > 0)
    throw new InputError('--env is for stdio. Give an HTTP server its credentials with --header.');
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new InputError('--url must be a URL that begins with https:// or http://.');
  const { protocol, hostname, host, username, password } = new URL(url);
  if (username || password)
    throw new InputError('--url must hold no user name or password. Send them with --header.');
  const trusted = protocol === 'https:' || isLoopback(hostname) || options['allow-insecure-http'] === true;
  if (!trusted && Object.keys(headers).some(isCredentialName))
    throw new InputError(
      `A credential would travel to ${host} in the clear. Use https, or pass --allow-insecure-http.`,
    );
  return { url, headers, trusted };
}
