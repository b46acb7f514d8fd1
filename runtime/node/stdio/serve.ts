import type { Readable, Writable } from 'node:stream';
import { InvalidRequestError, ParseError } from '../../../generated/index.js';
import { leadingId } from '../../protocol/messages.js';
import type { Server } from '../../server/server.js';
import { ServerStream, type StreamInterceptor, type StreamOutput } from '../../server/stream.js';
import { afterDelay } from '../../util/waits.js';
import { closeAll, closeOnTermination } from '../termination.js';
import { LineReader } from './line-reader.js';
import { LineWriter } from './line-writer.js';
import { divertStdout } from './stdout-guard.js';

/** After this many messages, the handlers that are ready answer, so that the size of their answers is known. */
const BATCH = 32;

/** The options of `serveStdio`. */
export interface ServeStdioOptions {
  /** What to read in place of stdin, such as a socket. The process is then left alone when it ends. */
  input?: Readable;
  /** Where to write, in place of stdout. */
  output?: Writable;
  /** Runs when serving has ended, before the process exits. */
  onClose?: () => unknown;
  /** For gateways: makes what sees each message before the server does. */
  intercept?: (output: StreamOutput) => StreamInterceptor;
}

/** A server that is serving on stdio. */
export interface StdioServing {
  /** Stops reading, ends listen streams, and waits for the accepted requests. The process goes on. */
  readonly close: () => Promise<void>;
}

/**
 * Serves on stdin and stdout. When stdin ends, it finishes the accepted requests and exits the process, whatever
 * timers are left. Meanwhile, anything else that is written to stdout goes to stderr.
 *
 * @example
 * await serveStdio(server, { onClose: () => database.end() });
 * @see https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio
 */
export async function serveStdio(server: Server, options: ServeStdioOptions = {}): Promise<StdioServing> {
  const { input = process.stdin, output = process.stdout, onClose } = options;
  const intake = server.open();
  const { maxMessageBytes, maxUnreadBytes, shutdownTimeoutMs } = server.limits;
  const writer = new LineWriter(output);
  const restoreStdout = options.output ? undefined : divertStdout();
  const stream = new ServerStream(intake, writer);
  stream.interceptor = options.intercept?.(writer);
  // The messages of one chunk wait here while the client is behind with its reading.
  const waiting: (() => void)[] = [];
  const reader = new LineReader(maxMessageBytes, {
    line: (text) => waiting.push(() => stream.receive(text)),
    notUtf8: () => waiting.push(() => stream.refuse(new ParseError('The message is not UTF-8.'))),
    tooLong(beginning) {
      const error = new InvalidRequestError(
        `The message is larger than ${maxMessageBytes} bytes (maxMessageBytes).`,
      );
      waiting.push(() => stream.refuse(error, leadingId(beginning)));
    },
  });

  let closing: Promise<void> | undefined;
  let inputEnded = false;
  let reading = true;
  function read(chunk: Buffer): void {
    // Pausing costs system calls, so it is put off until a chunk arrives before the last one has been served.
    const isBusy = waiting.length > 0;
    reader.push(chunk);
    if (isBusy) input.pause();
    else serveWaiting();
  }

  function serveWaiting(): void {
    // A client that does not read its answers gets no more of them made.
    for (let count = 0; count < BATCH && writer.unread() <= maxUnreadBytes; count++) {
      const serve = waiting.shift();
      if (!serve) return inputEnded ? finish() : void (reading && input.resume());
      serve();
    }
    if (writer.unread() <= maxUnreadBytes) return queueMicrotask(() => process.nextTick(serveWaiting));
    input.pause();
    writer.onDrain(serveWaiting);
  }

  async function shutDown(): Promise<void> {
    // Reading goes on meanwhile, so that cancellations arrive and new requests get a refusal.
    await Promise.all([intake.close(), stream.interceptor?.close()]);
    reading = false;
    input.off('data', read).pause();
    for (const refuse of waiting.splice(0)) refuse();
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      timer = afterDelay(shutdownTimeoutMs, resolve);
      writer.onDrain(resolve);
    });
    clearTimeout(timer);
    try {
      await onClose?.();
    } catch (error) {
      server.report(error);
    }
    restoreStdout?.();
    forget?.();
  }
  const close = (): Promise<void> => (closing ??= shutDown());
  const forget = options.input ? undefined : closeOnTermination(close);

  function finish(): void {
    if (closing) return;
    if (options.input) void close().then(() => output.end());
    else void closeAll().then(() => process.exit());
  }
  function endInput(): void {
    if (inputEnded || closing) return;
    inputEnded = true;
    reader.end();
    serveWaiting();
    // A client that never reads must not keep the process alive.
    if (!closing) afterDelay(shutdownTimeoutMs, finish).unref();
  }
  for (const event of ['end', 'error', 'close']) input.on(event, endInput);
  for (const event of ['error', 'close']) {
    output.on(event, () => {
      stream.cancelAll();
      finish();
    });
  }
  input.on('data', read);
  return { close };
}
