import { writeFile } from 'node:fs/promises';
import { InputError } from '../../generator/input-error.js';
import { print } from '../print.js';
import { withServer, type ConnectionOptions } from './connect.js';
import { describeContents, type Contents } from './content.js';
import { withUser } from './with-user.js';

export interface ReadOptions extends ConnectionOptions {
  uri: string;
  out?: string;
}

function describe(contents: Contents[]): string {
  const [first] = contents;
  if (contents.length !== 1 || !first) return contents.map((each) => describeContents(each)).join('\n');
  return 'text' in first ? first.text : describeContents(first, '--out FILE');
}

async function save(contents: Contents[], path: string): Promise<void> {
  const [first] = contents;
  if (contents.length !== 1 || !first)
    throw new InputError(`--out saves one content, and the resource has ${contents.length}. Use --json.`);
  await writeFile(path, 'text' in first ? first.text : Buffer.from(first.blob, 'base64'));
}

export async function runRead(options: ReadOptions): Promise<void> {
  const result = await withServer(
    options,
    (session) =>
      withUser(session, options, (requestOptions) =>
        session.client.readResource(options.uri, requestOptions),
      ),
    'any',
  );
  if (!result) return;
  if (options.out !== undefined) await save(result.contents, options.out);
  else if (options.json ?? !process.stdout.isTTY) print(JSON.stringify(result));
  else print(describe(result.contents).replaceAll('\r\n', '\n'));
}
