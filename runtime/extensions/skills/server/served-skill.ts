import { SKILL_FILE, SKILL_URI_SCHEME, type Skill } from '../../../../generated/extensions/skills/index.js';
import type { ReadResourceResult, Resource } from '../../../index.js';
import { unavailable } from '../../../server/extension.js';
import type { Access, CacheHints, Registration, ResourceContext, Server } from '../../../server/index.js';
import { messageOf } from '../../../util/text.js';
import { encodePath } from '../paths.js';
import { coalesce } from '../../../util/promises.js';
import { contentsOf, mimeTypeOf } from './contents.js';
import type { SkillContent, SkillLoader } from './source.js';

/** Where skills are served, and who may read them. */
export interface SkillOptions extends Access {
  /** What their URIs start with. With `acme/billing`, the skill `refunds` is at `skill://acme/billing/refunds`. */
  prefix?: string;
  /** How long, and by whom, a skill's entry and its files may be cached. Default: `ttlMs` 0, private. */
  cache?: CacheHints;
}

/** What a skill needs of the collection that it belongs to. */
export interface SkillOwner {
  readonly server: Server;
  readonly options: Omit<SkillOptions, 'prefix'>;
  /** Enters the skill in the server's list, or throws if its place is taken. */
  enlist(skill: ServedSkill): Registration;
}

export function uriOf(path: string): string {
  return SKILL_URI_SCHEME + encodePath(path);
}

/**
 * One skill of a source. While it is valid, its `SKILL.md` is a resource of the server and its other files are a
 * template, so their scopes, visibility and cache hints are the server's own work.
 */
export class ServedSkill {
  readonly path: string;
  readonly owner: SkillOwner;
  readonly #load: SkillLoader;
  /** What it held when it was last loaded. It is absent while the skill is not served. */
  #content: SkillContent | undefined;
  #registrations: Registration[] = [];
  #reported: string | undefined;
  #isRemoved = false;

  /** Loads the skill again, and returns it as it is now. One that has turned invalid is reported, once. */
  readonly refresh = coalesce(() => this.load().catch((error: unknown) => this.report(error)));

  constructor(path: string, load: SkillLoader, owner: SkillOwner) {
    this.path = path;
    this.#load = load;
    this.owner = owner;
  }

  get isServed(): boolean {
    return this.#content !== undefined;
  }

  /** Its `SKILL.md`, as lists of resources show it. */
  get resource(): Resource {
    const { name, description } = (this.#content as SkillContent).frontmatter;
    return { uri: this.#uriOf(SKILL_FILE), name, description, mimeType: mimeTypeOf(SKILL_FILE) };
  }

  /** Serves the skill as it is now. If it cannot be served, this withdraws it and throws why. */
  async load(): Promise<SkillContent | undefined> {
    try {
      const content = await this.#load();
      if (content && !this.#isRemoved) this.#publish(content);
      else this.#withdraw();
      this.#reported = undefined;
      return this.#content;
    } catch (error) {
      this.#withdraw();
      throw error;
    }
  }

  report(cause: unknown): undefined {
    const message = `${uriOf(this.path)} is not served as a skill. ${messageOf(cause)}`;
    if (message !== this.#reported) this.owner.server.report(new TypeError(message, { cause }));
    this.#reported = message;
  }

  remove(): void {
    this.#isRemoved = true;
    this.#withdraw();
  }

  /** Returns its entry as it is now, or `undefined` if it is no longer served. */
  async entry(): Promise<Skill | undefined> {
    const content = await this.refresh();
    if (!content) return undefined;
    const { frontmatter, files } = content;
    const listed = [...files].flatMap(([path, { manifest }]) =>
      manifest ? { uri: this.#uriOf(path), ...manifest } : [],
    );
    return {
      uri: this.#uriOf(SKILL_FILE),
      // Middleware may change what it is given.
      frontmatter: structuredClone(frontmatter),
      resources: listed.length === files.size ? listed : 'dynamic',
    };
  }

  #uriOf(file: string): string {
    return uriOf(`${this.path}/${file}`);
  }

  #publish(content: SkillContent): void {
    if (content.frontmatter.description !== this.#content?.frontmatter.description) this.#withdraw();
    this.#content = content;
    if (this.#registrations.length > 0) return;
    const { server, options } = this.owner;
    const { resource } = this;
    const keep = (registration: Registration): unknown => this.#registrations.push(registration);
    keep(this.owner.enlist(this));
    keep(server.resource({ ...options, ...resource }, (_, ctx) => this.#read(SKILL_FILE, ctx)));
    const template = {
      name: resource.name,
      description: `The files of the skill ${resource.name}.`,
      uriTemplate: `${uriOf(this.path)}/{+file}` as const,
      // A path is only ever looked up in the manifest.
      allowUnsafePaths: true,
    };
    keep(server.resource({ ...options, ...template }, ({ file }, ctx) => this.#read(file.normalize(), ctx)));
  }

  #withdraw(): void {
    this.#content = undefined;
    for (const registration of this.#registrations.splice(0)) registration.remove();
  }

  /** Bytes go out only under the digest that the entry has for them, so a file that has changed moves the entry first. */
  async #read(path: string, ctx: ResourceContext): Promise<ReadResourceResult['contents'] | undefined> {
    const known = this.#content?.files.get(path);
    let bytes = await known?.read(ctx);
    const isMadeAtRead = known && !known.manifest;
    if (!bytes && !isMadeAtRead) {
      const file = (await this.refresh())?.files.get(path);
      bytes = await file?.read(ctx);
      if (file && !bytes) throw unavailable('The file is being changed. Try again shortly.');
    }
    return bytes && contentsOf(ctx.uri, path, bytes);
  }
}
