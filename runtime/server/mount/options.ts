import type { RequestDescriptor, Result } from '../../../generated/index.js';
import type { ExtensionIdentity } from '../../protocol/extension.js';
import type { MaybePromise } from '../../util/promises.js';
import type { Context } from '../context.js';
import type { Access } from '../features/access.js';

/** A tool, prompt, resource or template of a mounted server, as that server lists it. */
export interface MountedFeature {
  readonly kind: 'tool' | 'prompt' | 'resource' | 'template';
  /** A tool's or prompt's name without the prefix, a resource's URI, or a template's `uriTemplate`. */
  readonly name: string;
}

/** The options of `server.mount`. `scopes` and `visible` apply to everything that the source has. */
export interface MountOptions extends Access {
  /** Tools and prompts are named `prefix_name`. URIs stay as they are. Default: no prefix. */
  prefix?: string;
  /** Where this does not return `true`, the feature is neither listed nor served. */
  filter?: (feature: MountedFeature) => boolean;
  /** How long a list waits for this source, before it goes out without the source's part. Default: 5 s. */
  listTimeoutMs?: number;
}

/** The part of a `Client` that a mount uses. A server imports no client code. */
export interface MountableClient {
  readonly extensions: readonly ExtensionIdentity[];
  hasExtension(id: string): boolean;
  request(descriptor: RequestDescriptor<never, Result>, params: never, options?: never): Promise<unknown>;
}

/** What `server.mount` takes: a source, or a function that returns the source for each request, if its caller has one. */
export type SourceOf<S> =
  S | MountableClient | ((ctx: Context) => MaybePromise<S | MountableClient | undefined>);
