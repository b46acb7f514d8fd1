import type { DeliveryMode } from '../../../../generated/extensions/events/index.js';
import type { CallOptions } from '../../../client/index.js';
import type { WebhookReceiver } from './receiver.js';

/** The options of `subscribe`. The two callbacks run between the loop's events, in order. A throw ends the loop. */
export interface SubscribeOptions extends Pick<CallOptions, 'signal' | 'headers' | 'meta'> {
  /** Where to go on from, as `onCursor` last gave it. Default: from now. */
  cursor?: string | null | undefined;
  /** With `cursor`: events that are older than this are skipped, as a gap. */
  maxAgeMs?: number | undefined;
  /** Gets each cursor that is safe to store, once the loop has finished with every event before it. */
  onCursor?: ((cursor: string) => unknown) | undefined;
  /** Is called where events may have been missed, so read again what you rely on. Default: a warning. */
  onGap?: (() => unknown) | undefined;
  /** Where the server can deliver to. With it, webhooks are preferred. */
  receiver?: WebhookReceiver | undefined;
  /** The only mode to use. Default: the first of webhook, push and poll that both sides have. */
  mode?: DeliveryMode | undefined;
  /** The shortest wait between polls, whatever the server asks for. Default: 1 s. */
  minPollMs?: number | undefined;
}
