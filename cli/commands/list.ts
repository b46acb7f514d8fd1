import type { CommandModule } from 'yargs';
import type { ConnectionOptions } from '../terminal/connect.js';
import { connectionOptions } from './connection-options.js';

export const list: CommandModule<object, ConnectionOptions> = {
  command: 'list',
  describe: "Show a live server's tools, prompts, resources, skills and event types",
  builder: (yargs) =>
    connectionOptions(yargs)
      .example('$0 list --url https://example.com/mcp', 'As tables')
      .example('$0 list --json -- node server.js', 'A stdio server, with the whole of each definition'),
  handler: async (options) => (await import('../terminal/list.js')).runList(options),
};
