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
  readonly scannedAt: number;
  mayHold(path: string): boolean;
  rescan(): Promise<void>;
}

/** To look for new skills at every page would take quadratic time, so a later page trusts a look that is this recent. */
const RECENT_MS = 2000;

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
  /** It is never unset, since a list that is under way may hold a skill that has since been removed. */
  #variesByCaller = false;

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
    const other = [...this.around(path), ...(this.#below.get(path) ?? [])].find(
      (each) => each.owner !== owner,
    );
    if (other)
      throw new TypeError(`${uriOf(path)} overlaps the skill at ${uriOf(other.path)}. Give one a prefix.`);

    this.#skills.set(path, skill);
    if (owner.options.visible) this.#variesByCaller = true;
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

  /** Returns the skills that hold a path, from the outermost, whoever may see them. */
  around(path: string): ServedSkill[] {
    return [...parentsOf(path), path].flatMap((each) => this.#skills.get(each) ?? []);
  }

  /** Has some of the collections look for skills that have come, gone or been mended. */
  async rescan(isWanted: (collection: Rescannable) => boolean): Promise<void> {
    for (const collection of [...this.collections]) if (isWanted(collection)) await collection.rescan();
  }

  /** Every page reads its own skills as they are now. */
  async #list(cursor: string | undefined, ctx: Context): Promise<ListSkillsResult> {
    await this.#rescanForPage(cursor, ctx);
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
    if (path !== undefined && !this.#visible(path, ctx))
      await this.rescan((each) => each.mayHold(path) && isVisible(each.options, ctx));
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
    const directory = path === undefined ? undefined : await this.#directory(path, cursor, ctx);
    if (!directory) throw new InvalidParamsError(`${quote(uri)} is not a directory.`, { uri });
    const { children, cache } = directory;
    const { page, nextCursor } = pageOf([...children.keys()].sort(), cursor, this.#server, (name) =>
      children.get(name),
    );
    return { resources: page, nextCursor, ...cache };
  }

  async #directory(path: string, cursor: string | undefined, ctx: Context): Promise<Directory | undefined> {
    const around = (): ServedSkill[] =>
      this.around(path).filter(({ owner }) => isVisible(owner.options, ctx));
    if (around().length === 0) await this.#rescanForPage(cursor, ctx);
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

  /** The pages before this one may have come from other replicas. */
  #rescanForPage(cursor: string | undefined, ctx: Context): Promise<void> {
    return this.rescan(
      ({ options, scannedAt }) =>
        isVisible(options, ctx) && (cursor === undefined || Date.now() - scannedAt > RECENT_MS),
    );
  }

  #listCache(): CacheHints {
    return this.#variesByCaller ? { ...this.#server.cache, cacheScope: 'private' } : this.#server.cache;
  }
}
