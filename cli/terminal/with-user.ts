import { MetaKey } from 'mcpwright';
import type { CallOptions, ElicitHandler } from 'mcpwright/client';
import { isInteractive, type ConnectionOptions, type Session } from './connect.js';
import { ProgressBar } from './progress.js';
import { terminalQuestions } from './questions.js';

/** Runs a request with options that show its progress and ask its questions. Its result comes with secrets hidden. */
export async function withUser<Result>(
  { client, signal, redactor }: Session,
  { url, config }: ConnectionOptions,
  request: (options: CallOptions, bar: ProgressBar) => Promise<Result>,
): Promise<Result> {
  const bar = new ProgressBar();
  const onElicit: ElicitHandler = (question, context) =>
    bar.hiddenDuring(async () => ask(redactor.inData(question), context));
  const options: CallOptions = {
    signal,
    onProgress: (progress) => bar.show(redactor.inData(progress)),
    onElicit: isInteractive() ? onElicit : undefined,
  };
  // An older server learns only at its handshake whether it may ask, so discovery must offer to answer too.
  const { _meta } = await client.discover({ signal, onElicit: options.onElicit });
  // A server can call itself anything, so a question shows the URL's host too.
  const host = url === undefined ? '' : ` at ${new URL(url).host}`;
  const asker = `${_meta?.[MetaKey.serverInfo]?.name ?? 'The server'}${host}`;
  // With a config, each question begins with the name that the user gave its server.
  const ask = terminalQuestions(config === undefined ? asker : 'A server');
  return redactor.inData(await request(options, bar).finally(() => bar.clear()));
}
