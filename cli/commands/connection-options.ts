import type { Argv } from 'yargs';
import { InputError } from '../../generator/input-error.js';
import type { ConnectionOptions } from '../terminal/connect.js';

const REPEATABLE = ['_', '--', 'header', 'H', 'env', 'fields'];
const TAKES_TEXT = [
  'url',
  'config',
  'client-id',
  'issuer',
  'redirect-uri',
  'header',
  'env',
  'out',
  'args',
  'fields',
];

/** Keeps the last of a repeated flag. It refuses `--no-NAME` for one that takes text, which yargs would read as false. */
export function tidyFlags(options: Record<string, unknown>, repeatable: string[], takesText: string[]): void {
  for (const [name, value] of Object.entries(options))
    if (Array.isArray(value) && !repeatable.includes(name)) options[name] = value.at(-1);
  const negated = takesText.find((name) => [options[name]].flat().includes(false));
  if (negated) throw new InputError(`There is no --no-${negated}. --${negated} takes a value.`);
}

/** These options concern one server, and an entry of the config says the same for each. */
const OF_ONE_SERVER = ['url', 'header', 'env', 'client-id', 'issuer', 'redirect-uri'];

function refuseBesideConfig(options: Record<string, unknown>): void {
  const flag = OF_ONE_SERVER.find((name) => options[name] !== undefined);
  const given = flag ? `--${flag}` : (options['--'] as unknown[] | undefined)?.length && 'A command after --';
  if (given) throw new InputError(`${given} does not go with --config. Put it in the server's entry.`);
}

/** The options that concern the way to any server, which the gateway takes too. */
export const UPSTREAM_OPTIONS = {
  login: {
    type: 'boolean',
    describe: 'Open the browser if the server asks for a login',
    defaultDescription: 'on a terminal',
  },
  'allow-insecure-http': {
    type: 'boolean',
    describe: 'Send credentials over plain HTTP beyond this machine',
  },
  timeout: {
    type: 'number',
    requiresArg: true,
    describe: 'The seconds that a request may take',
    defaultDescription: '60 of silence, 600 in all',
  },
} as const;

export function connectionOptions(yargs: Argv): Argv<ConnectionOptions> {
  const text = { type: 'string', requiresArg: true } as const;
  return (
    yargs
      .parserConfiguration({
        'populate--': true,
        'greedy-arrays': false,
        'parse-positional-numbers': false,
        'dot-notation': false,
      })
      .options({
        url: { ...text, describe: "An HTTP server's endpoint. For a stdio server, put its command after --" },
        config: { ...text, describe: "A host's config, such as .mcp.json, whose servers then count as one" },
        header: { ...text, array: true, alias: 'H', describe: '"Name: value", sent with every request' },
        env: {
          ...text,
          array: true,
          describe: 'NAME or NAME=value, for a stdio server, which sees few of your variables',
        },
        'client-id': {
          ...text,
          describe:
            'Log in as a client that you registered. Its secret, if any, goes in MCPWRIGHT_CLIENT_SECRET',
        },
        issuer: { ...text, describe: 'The issuer that registered --client-id' },
        'redirect-uri': {
          ...text,
          describe: 'The loopback URL that the login returns to',
          defaultDescription: 'a free port',
        },
        ...UPSTREAM_OPTIONS,
        json: { type: 'boolean', describe: 'Print JSON' },
      })
      // This runs before yargs's own checks, whose messages would repeat a token that lost its quotes or a URL that
      // lost its flag.
      .middleware(async (options: Record<string, unknown>) => {
        if (options.help || options.version) return;
        tidyFlags(options, REPEATABLE, TAKES_TEXT);
        if (options.config === undefined) (await import('../terminal/address.js')).readAddress(options);
        else refuseBesideConfig(options);
        if ((options._ as unknown[]).length > 1)
          throw new InputError('There is a stray word among the options. Is a value missing its quotes?');
      }, true)
  );
}
