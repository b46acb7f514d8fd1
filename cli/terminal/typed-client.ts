import { uriTemplateVariables } from 'mcpwright';
import { CONTRACT_FORMAT } from 'mcpwright/client';
import { describeChange } from '../../generator/diff/report.js';
import { InputError } from '../../generator/input-error.js';
import { compareContracts, type ContractChange } from '../../generator/typed-client/changes.js';
import { buildContract, type Contract } from '../../generator/typed-client/contract.js';
import { readModule, writeModule, type ModuleFile } from '../../generator/typed-client/module-file.js';
import { pluralize, print, printError } from '../print.js';
import { withServer, type ConnectionOptions } from './connect.js';
import { ExitCode } from './failures.js';
import { oneLine } from './layout.js';
import { readListing } from './listing.js';

export interface TypedClientOptions extends ConnectionOptions {
  out: string;
  check?: boolean;
  'allow-compatible'?: boolean;
  'max-schema-values'?: number;
}

function describe({ kind, name, field, ...change }: ContractChange): string {
  const line = describeChange({ ...change, name: `${kind} ${JSON.stringify(name)} ${field}`.trim() });
  return `  ${line}${change.breaking ? '' : ' [compatible]'}`;
}

function check(file: ModuleFile | undefined, contract: Contract, options: TypedClientOptions): void {
  const { out, json } = options;
  const state = !file ? 'missing' : file.edited || !file.contract ? 'edited' : 'intact';
  const changes = state === 'intact' ? compareContracts(file!.contract!, contract) : [];
  const breaking = changes.filter((change) => change.breaking).length;
  const ok = state === 'intact' && (options['allow-compatible'] ? breaking : changes.length) === 0;
  if (!ok) process.exitCode = ExitCode.drift;
  if (json) return print(JSON.stringify({ ok, file: state, breaking, changes }, null, 2));
  if (ok && changes.length === 0) return print(`${out} is up to date.`);

  const report = {
    missing: [`${out} does not exist.`],
    edited: [`The code in ${out} was edited by hand, so it no longer says what the server offered.`],
    intact: [
      `The server has drifted from ${out}:`,
      ...changes.map(describe),
      `${pluralize(changes.length, 'change')}, ${breaking} breaking.`,
    ],
  };
  (ok ? print : printError)(
    [...report[state], 'To bring it up to date, run the same command without --check.'].join('\n'),
  );
}

async function write(
  contract: Contract,
  warnings: Set<string>,
  { out, json }: TypedClientOptions,
): Promise<void> {
  const { renderModule } = await import('../../generator/typed-client/render.js');
  const text = await renderModule(contract, (message) => warnings.add(message));
  // The file is read again, as a login may have taken minutes.
  const file = readModule(out, CONTRACT_FORMAT);
  const changed = file?.text !== text;
  if (changed) writeModule(out, text);
  const [tools = 0, prompts = 0, resources = 0] = [contract.tools, contract.prompts, contract.resources].map(
    (group) => Object.keys(group).length,
  );
  if (json)
    return print(JSON.stringify({ changed, tools, prompts, resources, warnings: [...warnings] }, null, 2));
  for (const warning of warnings) printError(`Warning: ${oneLine(warning)}`);
  const held = `${pluralize(tools, 'tool')}, ${pluralize(prompts, 'prompt')} and ${pluralize(resources, 'resource template')}`;
  print(changed ? `Wrote ${out}: ${held}.` : `${out} is up to date: ${held}.`);
}

export async function runClient(options: TypedClientOptions): Promise<void> {
  const { out, 'max-schema-values': maxSchemaValues } = options;
  if (!/(?<!\.d)\.m?ts$/.test(out))
    throw new InputError('--out must name a TypeScript file, such as src/orders.ts.');
  if (maxSchemaValues !== undefined && !(maxSchemaValues >= 1))
    throw new InputError('--max-schema-values must be a number above 0.');
  // The file is read before the server is asked, so that a file in the way costs no login.
  const file = readModule(out, CONTRACT_FORMAT);
  const listing = await withServer(options, (session) => readListing(session, { resources: false }), 'all');
  if (!listing) return;

  const warnings = new Set<string>();
  const warn = (message: string) => void warnings.add(message);
  const contract = buildContract(listing, {
    format: CONTRACT_FORMAT,
    variablesOf: uriTemplateVariables,
    previous: file?.contract,
    maxSchemaValues,
    warn,
  });
  return options.check ? check(file, contract, options) : write(contract, warnings, options);
}
