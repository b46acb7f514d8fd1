import * as codecs from '../../generated/codecs.js';
import type { JSONObject, RequestDescriptor } from '../../generated/index.js';

/** What an extension advertises under `capabilities.extensions`. One with no id advertises nothing. */
export interface ExtensionIdentity {
  /** A prefix and a name, such as `com.example/audit`. */
  readonly id?: string;
  /** What is advertised under the id. Default: `{}`. */
  readonly settings?: JSONObject;
  /** Set it where a result of the extension stands for work that goes on, so that `server.mount` can pass it through. */
  readonly followUps?: FollowUps;
}

/** How an extension's requests follow up on one of its results, as polling does on a task. */
export interface FollowUps {
  /** The type of the result that begins the work. */
  readonly resultType: string;
  /** The member that names the work, in that result and in the later messages. */
  readonly key: string;
  readonly requests: readonly RequestDescriptor<unknown, unknown>[];
  /** The member of a listen filter that names such work, and the method of the notifications about it. */
  readonly listen?: { readonly filter: string; readonly method: string };
  /** The message for work that does not exist, or is another caller's. */
  readonly notFound: string;
}

/** An id is labels joined by dots, a slash, and a name. */
const ID = /^(?!\.)((^|\.)[a-z]([a-z\d-]*[a-z\d])?)+\/([a-z\d]([\w.-]*[a-z\d])?)?$/i;

/** @see https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning#extension-negotiation */
function checkExtensionId(id: string): void {
  if (!ID.test(id)) {
    throw new TypeError(
      `"${id}" is not an extension id. One has a prefix and a name, like "com.example/audit".`,
    );
  }
}

/** The capabilities of either side. */
interface Advertising {
  extensions?: Record<string, JSONObject>;
}

/** Adds a copy of an extension's settings to the capabilities. Throws if the id or the settings are malformed. */
export function advertise(capabilities: Advertising, id: string, settings: JSONObject): void {
  checkExtensionId(id);
  (capabilities.extensions ??= {})[id] = structuredClone(codecs.JSONObject.decode(settings));
}

export function isAdvertised({ extensions = {} }: Advertising, id: string): boolean {
  return Object.hasOwn(extensions, id);
}
