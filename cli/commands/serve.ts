import type { CommandModule } from 'yargs';
import type { ServeOptions } from '../gateway/serve.js';
import { tidyFlags, UPSTREAM_OPTIONS } from './connection-options.js';

const REPEATABLE = ['scope', 'allow-host', 'allow-origin'];
const TAKES_TEXT = [...REPEATABLE, 'config', 'port', 'host', 'issuer', 'resource', 'audience'];

const text = { type: 'string', requiresArg: true } as const;
const onHttp = { ...text, implies: 'port' } as const;

export const serve: CommandModule<object, ServeOptions> = {
  command: 'serve',
  describe: 'Serve all the servers of a config as one, on stdio or HTTP',
  builder: (yargs) =>
    yargs
      .parserConfiguration({ 'greedy-arrays': false, 'dot-notation': false })
      .options({
        config: { ...text, demandOption: true, describe: "A host's config, such as .mcp.json" },
        port: {
          ...text,
          describe: 'Serve on HTTP at this port, or at any free one for 0',
          defaultDescription: 'stdio',
        },
        host: { ...onHttp, describe: 'The address to bind', defaultDescription: '127.0.0.1' },
        issuer: {
          ...text,
          implies: ['port', 'resource'],
          describe: 'Demand a token from this authorization server',
        },
        resource: {
          ...text,
          implies: 'issuer',
          describe: "The gateway's public URL, which tokens must name",
        },
        audience: { ...text, implies: 'issuer', describe: 'What tokens name instead of --resource' },
        scope: { ...text, array: true, implies: 'issuer', describe: 'A scope that every token needs' },
        'allow-host': {
          ...onHttp,
          array: true,
          describe: "A Host to accept, besides loopback and --resource's",
        },
        'allow-origin': { ...onHttp, array: true, describe: 'An origin whose pages may call the gateway' },
        'unsafe-no-auth': {
          type: 'boolean',
          implies: 'port',
          conflicts: 'issuer',
          describe: 'Let anyone who can reach the gateway from beyond this machine use its servers',
        },
        ...UPSTREAM_OPTIONS,
      })
      .middleware((options) => tidyFlags(options, ['_', ...REPEATABLE], TAKES_TEXT), true)
      .example('$0 serve --config mcp.json', 'On stdio, for a host')
      .example('$0 serve --config mcp.json --port 3000', 'On HTTP, for this machine'),
  handler: async (options) => (await import('../gateway/serve.js')).runServe(options),
};
