import {
  DIRECTORY_MIME_TYPE,
  EXTENSION_ID,
  GetSkillRequest,
  ListSkillsRequest,
  ReadResourceDirectoryRequest,
  SKILL_FILE,
  SKILL_URI_SCHEME,
  type GetSkillResult,
  type ListSkillsResult,
  type ReadResourceDirectoryResult,
  type Skill,
  type SkillsExtensionCapability,
} from '../../../../generated/extensions/skills/index.js';
import { InvalidParamsError, type Resource } from '../../../index.js';
import { isVisible, requireScopes } from '../../../server/extension.js';
import type { CacheHints, Context, Registration, Server } from '../../../server/index.js';
import { quote } from '../../../util/text.js';
import { joinPath, lastName, parentsOf, pathAfter, skillRootOf, stepToward } from '../paths.js';
import { mimeTypeOf } from './contents.js';
import { pageOf } from './pages.js';
import { uriOf, type ServedSkill, type SkillOwner } from './served-skill.js';
import type { SkillContent } from './source.js';

interface Rescannable extends SkillOwner {
  rescan(): Promise<void>;
}

/** A directory's children by name, and the hints to send with them. */
interface Directory {
  readonly children: Map<string, Resource>;
  readonly cache: CacheHints;
}

/** What rests on one user's rights is never for a shared cache. */
function cacheOf({ options: { cache, scopes, visible } }: SkillOwner): CacheHints {
  return visible || scopes?.length ? { ...cache, cacheScope: 'private' } : { ...cache };
}

function directoryAt(path: string): Resource {
  return { uri: uriOf(path), name: lastName(path), mimeType: DIRECTORY_MIME_TYPE };
}

const registries = new WeakMap<Server, SkillRegistry>();

/** All the skills of a server, and the extension's three methods. */
export class SkillRegistry {
  readonly collections = new Set<Rescannable>();
  readonly #server: Server;
  /** The skills that are served now, by path. */
  readonly #skills = new Map<string, ServedSkill>();
  /** For each directory above a skill, the skills below it. */
  readonly #below = new Map<string, Set<ServedSkill>>();
  #sortedPaths: string[] | undefined;
  #isInstalled = false;

  static of(server: Server): SkillRegistry {
    const registry = registries.get(server) ?? new SkillRegistry(server);
    registries.set(server, registry);
    return registry;
  }

  private constructor(server: Server) {
    this.#server = server;
  }

  /** Records a collection. The server's first one turns the extension on. */
  add(collection: Rescannable): void {
    if (!this.#isInstalled) {
      const server = this.#server;
      server.handle(ListSkillsRequest, ({ cursor }, ctx) => this.#list(cursor, ctx));
      server.handle(GetSkillRequest, ({ uri }, ctx) => this.#get(uri, ctx));
      server.handle(ReadResourceDirectoryRequest, ({ uri, cursor }, ctx) =>
        this.#readDirectory(uri, cursor, ctx),
      );
      server.addExtension(EXTENSION_ID, { directoryRead: true } satisfies SkillsExtensionCapability);
      this.#isInstalled = true;
    }
    this.collections.add(collection);
  }

  /** A skill may lie inside another only if they came together, since the outer one's manifest must be complete. */
  enlist(skill: ServedSkill): Registration {
    const { path, owner } = skill;
    const parents = parentsOf(path);
    const around = [...parents, path].flatMap((each) => this.#skills.get(each) ?? []);
    const other = [...around, ...(this.#below.get(path) ?? [])].find((each) => each.owner !== owner);
    if (other)
      throw new TypeError(`${uriOf(path)} overlaps the skill at ${uriOf(other.path)}. Give one a prefix.`);

    this.#skills.set(path, skill);
    for (const parent of parents) this.#below.set(parent, (this.#below.get(parent) ?? new Set()).add(skill));
    this.#sortedPaths = undefined;
    return {
      remove: () => {
        this.#skills.delete(path);
        for (const parent of parents) {
          const below = this.#below.get(parent);
          if (below?.delete(skill) && below.size === 0) this.#below.delete(parent);
        }
        this.#sortedPaths = undefined;
      },
    };
  }

  /** The first page looks for new skills, and every page reads its own skills as they are now. */
  async #list(cursor: string | undefined, ctx: Context): Promise<ListSkillsResult> {
    if (cursor === undefined) await this.#rescan(ctx);
    const paths = (this.#sortedPaths ??= [...this.#skills.keys()].sort());
    const { page, nextCursor } = pageOf(paths, cursor, this.#server, (path) => this.#visible(path, ctx));
    const skills: Skill[] = [];
    for (const skill of page) {
      ctx.signal.throwIfAborted();
      const entry = await skill.entry();
      if (entry) skills.push(entry);
    }
    return { skills, nextCursor, ...this.#listCache() };
  }

  async #get(uri: string, ctx: Context): Promise<GetSkillResult> {
    const path = skillRootOf(this.#pathOf(uri) ?? '');
    if (path !== undefined && !this.#visible(path, ctx)) await this.#rescan(ctx);
    const served = path === undefined ? undefined : this.#visible(path, ctx);
    requireScopes(ctx, served?.owner.options.scopes);
    const skill = await served?.entry();
    if (!served || !skill) throw new InvalidParamsError(`Unknown skill ${quote(uri)}.`, { uri });
    return { skill, ...cacheOf(served.owner) };
  }

  async #readDirectory(
    uri: string,
    cursor: string | undefined,
    ctx: Context,
  ): Promise<ReadResourceDirectoryResult> {
    const path = this.#pathOf(uri);
    const directory = path === undefined ? undefined : await this.#directory(path, cursor === undefined, ctx);
    if (!directory) throw new InvalidParamsError(`${quote(uri)} is not a directory.`, { uri });
    const { children, cache } = directory;
    const { page, nextCursor } = pageOf([...children.keys()].sort(), cursor, this.#server, (name) =>
      children.get(name),
    );
    return { resources: page, nextCursor, ...cache };
  }

  async #directory(path: string, isFirstPage: boolean, ctx: Context): Promise<Directory | undefined> {
    const around = (): ServedSkill[] =>
      [...parentsOf(path), path].flatMap((each) => this.#visible(each, ctx) ?? []);
    if (isFirstPage && around().length === 0) await this.#rescan(ctx);
    for (const skill of around()) {
      requireScopes(ctx, skill.owner.options.scopes);
      const content = await skill.refresh();
      if (content) return this.#directoryIn(skill, content, path);
    }
    // Above the skills are the directories of their prefixes, which hold only other directories.
    const children = new Map<string, Resource>();
    for (const skill of this.#below.get(path) ?? []) {
      const name = stepToward(skill.path, path) as string;
      if (isVisible(skill.owner.options, ctx)) children.set(name, directoryAt(joinPath(path, name)));
    }
    return children.size > 0 ? { children, cache: this.#listCache() } : undefined;
  }

  #directoryIn(
    skill: ServedSkill,
    { files, directories }: SkillContent,
    path: string,
  ): Directory | undefined {
    const inner = path.slice(skill.path.length + 1);
    if (inner !== '' && !directories.has(inner)) return undefined;
    const children = new Map<string, Resource>();
    for (const each of [...files.keys(), ...directories]) {
      const name = stepToward(each, inner);
      if (name === undefined || joinPath(inner, name) !== each) continue;
      const file = files.get(each);
      const child = joinPath(path, name);
      const asSkill = name === SKILL_FILE ? this.#skills.get(path)?.resource : undefined;
      children.set(
        name,
        file
          ? { uri: uriOf(child), name, mimeType: mimeTypeOf(name), size: file.manifest?.size, ...asSkill }
          : directoryAt(child),
      );
    }
    return { children, cache: cacheOf(skill.owner) };
  }

  #pathOf(uri: string): string | undefined {
    const { maxUriLength } = this.#server.limits;
    if (uri.length > maxUriLength)
      throw new InvalidParamsError(`The URI is longer than ${maxUriLength} characters (maxUriLength).`);
    return pathAfter(SKILL_URI_SCHEME, uri)?.normalize();
  }

  /** Returns the skill at a path, unless it is hidden from the caller. */
  #visible(path: string, ctx: Context): ServedSkill | undefined {
    const skill = this.#skills.get(path);
    return skill && isVisible(skill.owner.options, ctx) ? skill : undefined;
  }

  async #rescan(ctx: Context): Promise<void> {
    for (const collection of [...this.collections])
      if (isVisible(collection.options, ctx)) await collection.rescan();
  }

  #listCache(): CacheHints {
    const variesByCaller = [...this.collections].some(({ options }) => options.visible);
    return variesByCaller ? { ...this.#server.cache, cacheScope: 'private' } : this.#server.cache;
  }
}
