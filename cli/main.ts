#!/usr/bin/env node
import yargs from 'yargs';
import { hideBin } from 'yargs/helpers';
import { InputError } from '../generator/input-error.js';
import { call } from './commands/call.js';
import { check } from './commands/check.js';
import { client } from './commands/client.js';
import { diff } from './commands/diff.js';
import { generate } from './commands/generate.js';
import { list } from './commands/list.js';
import { prompt } from './commands/prompt.js';
import { read } from './commands/read.js';
import { serve } from './commands/serve.js';
import { update } from './commands/update.js';
import { printError } from './print.js';
import { readVersion } from './version.js';

try {
  await yargs(hideBin(process.argv))
    .scriptName('mcpwright')
    .locale('en')
    .parserConfiguration({
      'duplicate-arguments-array': false,
      'dot-notation': false,
      'boolean-negation': false,
    })
    .command(generate)
    .command(check)
    .command(update)
    .command(diff)
    .command(client)
    .command(list)
    .command(call)
    .command(read)
    .command(prompt)
    .command(serve)
    .example('$0 generate --schema search.json --out src/search', 'Compile an extension')
    .example('$0 check --schema search.json --out src/search', 'Fail if that folder is out of date')
    .example('$0 diff old.json new.json', 'List what changed in the protocol')
    .example('$0 client --url https://example.com/mcp --out src/orders.ts', 'Write a typed client')
    .example('$0 serve --config mcp.json --port 3000', 'Put many servers behind one endpoint')
    .demandCommand(1, 'Name a command.')
    .strict()
    .version(readVersion())
    .wrap(Math.min(process.stdout.columns ?? 110, 110))
    .fail((message, error) => {
      throw message ? new InputError(`${message}\nRun "mcpwright --help" for usage.`) : error;
    })
    .parseAsync();
} catch (error) {
  // A system error's message names its cause and its path. Anything else is our own fault, and keeps its stack.
  const expected = error instanceof InputError || (error instanceof Error && 'syscall' in error);
  printError(`mcpwright: ${expected ? error.message : error instanceof Error ? error.stack : String(error)}`);
  process.exitCode = 2;
}
