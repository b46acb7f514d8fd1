import { readConfig, type MountAllOptions, type ServerEntry } from 'mcpwright/agents';
import { InputError, messageOf } from '../../generator/input-error.js';
import { quote } from '../../runtime/util/text.js';
import { entryAuth, type LoginOptions } from './login.js';

/** Reads the file that `--config` names, which must have a server that is turned on. */
export function readEntries(path: string): ServerEntry[] {
  let entries: ServerEntry[];
  try {
    entries = readConfig(path);
  } catch (error) {
    throw new InputError(messageOf(error));
  }
  if (entries.every(({ type }) => type === 'disabled'))
    throw new InputError(`The config ${path} has no server that is turned on.`);
  return entries;
}

/** Returns the entries that a tool or a prompt of this name can come from, so that no other server is started. */
export function entriesOwning(entries: ServerEntry[], name: string): ServerEntry[] {
  const owners = entries.filter(({ prefix }) => name.startsWith(`${prefix}_`));
  const [first] = owners;
  if (!first) {
    const prefixes = entries.flatMap(({ type, prefix }) => (type === 'disabled' ? [] : `${prefix}_`));
    throw new InputError(`With --config, a name begins with its server's: ${prefixes.join(', ')}.`);
  }
  if (owners.every(({ type }) => type === 'disabled'))
    throw new InputError(`The config turns off the server ${quote(first.name)}.`);
  return owners;
}

/** Returns the options with which every command reaches the servers of a config. */
export function upstreamOptions(
  options: Pick<LoginOptions, 'login'> & { 'allow-insecure-http'?: boolean; timeout?: number },
  warn: (message: string) => void,
): MountAllOptions {
  return {
    auth: entryAuth(options),
    allowInsecureHttp: options['allow-insecure-http'],
    connectTimeoutMs: options.timeout && Math.ceil(options.timeout * 1000),
    onWarning: (message) =>
      warn(
        message
          .replace('set allowInsecureHttp', 'pass --allow-insecure-http')
          .replace(/\((idleT|connectT|t)imeoutMs\)/, '(--timeout)'),
      ),
  };
}
