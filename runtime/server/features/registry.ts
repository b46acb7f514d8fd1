import {
  ListPromptsRequest,
  ListResourcesRequest,
  ListToolsRequest,
  type CompleteRequestParams,
  type PaginatedRequestParams,
  type Result,
} from '../../../generated/index.js';
import { plainSpelling } from '../../protocol/uri-template/match.js';
import type { MaybePromise } from '../../util/promises.js';
import type { Context } from '../context.js';
import type { ServerConfig } from '../options.js';
import { Catalog, type Listed } from './catalog.js';
import type { RegisteredPrompt } from './prompts.js';
import type { Answerer, Finders, ListDescriptor, Provider, ToolEntry } from './provider.js';
import { Resources } from './resources.js';
import type { Completer, CompletionTarget } from './types.js';

function completerKey(
  { prompt, uriTemplate }: { prompt?: string; uriTemplate?: string },
  argument: string,
): string {
  return JSON.stringify([prompt, uriTemplate, argument]);
}

/** The provider of the features that were added with `server.tool`, `prompt`, `resource` and `completion`. */
export class Registry implements Provider {
  readonly id = '';
  readonly tools: Catalog<ToolEntry & Listed>;
  readonly prompts: Catalog<RegisteredPrompt>;
  readonly resources: Resources;
  readonly byKind: Readonly<Record<'tool' | 'prompt' | 'resource' | 'template', Catalog<Listed>>>;
  readonly #catalogs: ReadonlyMap<string, Catalog<Listed>>;
  /** The completers that were added apart from their prompt or template. */
  readonly #completers = new Map<string, Completer>();

  readonly find: Finders = {
    tool: (name) => this.tools.get(name),
    prompt: (name) => this.prompts.get(name),
    resource: (uri, ctx) => this.resources.find(uri, ctx),
    completer: (ref) => this.#findCompleter(ref),
  };

  constructor(config: ServerConfig) {
    this.tools = new Catalog(ListToolsRequest, config);
    this.prompts = new Catalog(ListPromptsRequest, config);
    this.resources = new Resources(config);
    const { fixed: resource, templates: template } = this.resources;
    this.byKind = { tool: this.tools, prompt: this.prompts, resource, template };
    const catalogs = Object.values(this.byKind);
    this.#catalogs = new Map(catalogs.map((catalog) => [catalog.descriptor.method, catalog]));
  }

  lists({ method }: ListDescriptor): boolean {
    return Boolean(this.#catalogs.get(method)?.size) || this.#asksTemplates(method);
  }

  list({ method }: ListDescriptor, params: PaginatedRequestParams, ctx: Context): MaybePromise<Result> {
    if (this.#asksTemplates(method)) return this.resources.listWithTemplates(params, ctx);
    return (this.#catalogs.get(method) as Catalog<Listed>).list(params, ctx);
  }

  whyNoResource(uri: string, ctx: Context): string | undefined {
    return this.resources.whyRefused(uri, ctx);
  }

  /** Whether a feature of this name or URI is registered, whoever may use it. */
  has(kind: keyof Registry['byKind'], name: string): boolean {
    if (this.byKind[kind].get(kind === 'resource' ? plainSpelling(name) : name)) return true;
    return (
      kind === 'resource' && this.resources.templates.entries().some(({ match }) => match(name)?.variables)
    );
  }

  /** Adds a completer, and returns the function that removes it again. */
  addCompleter(target: CompletionTarget, completer: Completer): () => void {
    const key = completerKey(target, target.argument);
    if (this.#completers.has(key)) throw new TypeError('It is already registered.');
    this.#completers.set(key, completer);
    return () => {
      if (this.#completers.get(key) === completer) this.#completers.delete(key);
    };
  }

  /** Returns the name of a feature that has scopes, if there is one. */
  nameOfScoped(): string | undefined {
    const entries = [...this.#catalogs.values()].flatMap((catalog) => catalog.entries());
    return (entries.find(({ scopes }) => scopes?.length)?.listing as { name: string } | undefined)?.name;
  }

  #asksTemplates(method: string): boolean {
    return method === ListResourcesRequest.method && this.resources.hasListingTemplate;
  }

  /** A completer has the scopes and the visibility of its prompt or resource. */
  #findCompleter(ref: CompleteRequestParams['ref']): Answerer<CompleteRequestParams> | undefined {
    const { fixed, templates } = this.resources;
    const [owner, target] =
      ref.type === 'ref/prompt'
        ? [this.prompts.get(ref.name), { prompt: ref.name }]
        : [fixed.get(plainSpelling(ref.uri)) ?? templates.get(ref.uri), { uriTemplate: ref.uri }];
    if (!owner) return undefined;
    const { scopes, visible, complete = {} } = owner;
    const answer = async ({ argument, context }: CompleteRequestParams, ctx: Context): Promise<Result> => {
      const completer = Object.hasOwn(complete, argument.name)
        ? complete[argument.name]
        : this.#completers.get(completerKey(target, argument.name));
      const suggested = (await completer?.(argument.value, ctx, context?.arguments ?? {})) ?? [];
      if (!('length' in suggested)) return { completion: suggested };
      return { completion: { values: [...suggested], total: suggested.length, hasMore: false } };
    };
    return { scopes, visible, answer };
  }
}
