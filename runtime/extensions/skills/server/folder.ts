import type { Dirent, Stats } from 'node:fs';
import {
  MAX_SKILL_FILES,
  SKILL_FILE,
  type SkillFrontmatter,
} from '../../../../generated/extensions/skills/index.js';
import { BoundedMap } from '../../../util/bounded-map.js';
import { messageOf, printable } from '../../../util/text.js';
import { digestOf } from '../content.js';
import { isPlainName, joinPath } from '../paths.js';
import { checkSkillSize, readFrontmatter } from './format.js';
import type { SkillContent, SkillLoader, SkillSource, SourceFile } from './source.js';

/** The coarsest clock that file systems have. A second write within this time may leave a file's times as they were. */
const CLOCK_STEP_MS = 2000;

/** What editors and people make of the name `SKILL.md`. */
const MISNAMED = /^skill\.md(\.txt|\.md)?$/i;

/** What systems, editors and package managers leave in a folder. A package may have skills of its own. */
const LITTER =
  /^(node_modules|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini|Icon\r)$|^~\$|(~|:Zone\.Identifier)$/i;

/** Where Kubernetes keeps one version of a volume. Each name that the volume shows is a link into it. */
const VOLUME_VERSION = /^\.\.\d{4}(_\d\d){5}\.\d+$/;

/** How many links to directories a path may pass. Each can multiply the number of paths to what lies behind it. */
const MAX_LINKS = 3;

/** A file or a directory that may be served. */
interface Item {
  /** Its name as it is published. macOS may store an accent apart from its letter, and links in a text do not. */
  readonly name: string;
  /** Its path on disk, as its author knows it. */
  readonly location: string;
  /** That path with no links in it. */
  readonly real: string;
  readonly isDirectory: boolean;
  /** How many links its path passes, from the folder down. */
  readonly links: number;
}

interface HashedFile extends SourceFile {
  readonly manifest: NonNullable<SourceFile['manifest']>;
  readonly frontmatter: SkillFrontmatter | undefined;
  /** While the file has this stamp, it need not be read again. Without one, it must be. */
  stamp: string | undefined;
}

/** A file's change time moves at every write, even if the writer sets its other times back. */
function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return [ino, size, mtimeMs, ctimeMs].join();
}

/** Files may go at any moment, which is no error. */
function undefinedIfGone(error: unknown): undefined {
  if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(Object(error).code)) return undefined;
  throw error;
}

/** A folder of skills on disk. It keeps digests and no contents, and resolves every link again before each read. */
class Folder {
  readonly #fs = process.getBuiltinModule('node:fs').promises;
  readonly #path = process.getBuiltinModule('node:path');
  readonly #location: string;
  readonly #report: (error: unknown) => unknown;
  readonly #reported = new BoundedMap<true>(10_000);
  #loaders = new Map<string, SkillLoader>();

  constructor(folder: string | URL, report: (error: unknown) => unknown) {
    const isUrl = typeof folder !== 'string' || folder.startsWith('file:');
    this.#location = this.#path.resolve(
      isUrl ? process.getBuiltinModule('node:url').fileURLToPath(folder) : folder,
    );
    this.#report = report;
  }

  /** Finds every directory that has a `SKILL.md`. */
  async findSkills(): Promise<Map<string, SkillLoader>> {
    const root = await this.#fs.realpath(this.#location);
    const found = new Map<string, SkillLoader>();
    const loaders = new Map<string, SkillLoader>();

    /** @param enclosing Counts the files of the outermost skill around, whose search ends once it is too large. */
    const search = async (trail: Item[], path: string, enclosing?: { files: number }): Promise<void> => {
      const directory = trail.at(-1) as Item;
      const listing = this.#itemsIn(root, trail);
      const leaveOut = (error: unknown): undefined => this.#leaveOut(directory.location, messageOf(error));
      const items = await (trail.length === 1 ? listing : listing.catch(undefinedIfGone).catch(leaveOut));
      if (!items) return;
      const files = items.filter(({ isDirectory }) => !isDirectory);
      const misnamed = files.find(({ name }) => MISNAMED.test(name));
      if (files.some(({ name }) => name === SKILL_FILE)) {
        // The folder may itself be one skill.
        path ||= directory.name;
        enclosing ??= { files: 0 };
        const loader = this.#loaders.get(directory.location) ?? this.#loaderOf(directory);
        loaders.set(directory.location, loader);
        found.set(path, loader);
      } else if (misnamed && !enclosing) {
        this.#leaveOut(misnamed.location, `Its name must be exactly ${SKILL_FILE}.`);
      }
      if (enclosing) enclosing.files += files.length;
      for (const item of items)
        if (item.isDirectory && (enclosing?.files ?? 0) <= MAX_SKILL_FILES)
          await search([...trail, item], joinPath(path, item.name), enclosing);
    };

    const name = this.#path.basename(this.#location);
    await search([{ name, location: this.#location, real: root, isDirectory: true, links: 0 }], '');
    this.#loaders = loaders;
    return found;
  }

  #loaderOf(directory: Item): SkillLoader {
    let known: ReadonlyMap<string, HashedFile> = new Map();
    return async (): Promise<SkillContent | undefined> => {
      const walked = await this.#walkSkill(directory).catch(undefinedIfGone);
      if (!walked) return undefined;
      const files = new Map<string, HashedFile>();
      for (const [path, { item, stats }] of walked.files) {
        const before = known.get(path);
        const isSame = before?.stamp === stampOf(stats);
        const file = isSame
          ? before
          : await this.#hash(item, path === SKILL_FILE ? directory.name : undefined);
        if (file) files.set(path, file);
      }
      known = files;
      const frontmatter = files.get(SKILL_FILE)?.frontmatter;
      return frontmatter && { frontmatter, files, directories: walked.directories };
    };
  }

  /** Lists all that a skill holds, and stops as soon as that is too much. It opens no file. */
  async #walkSkill(
    skill: Item,
  ): Promise<{ files: Map<string, { item: Item; stats: Stats }>; directories: Set<string> } | undefined> {
    const root = await this.#fs.realpath(this.#location);
    const real = await this.#resolve(root, skill.location);
    if (real === undefined) return undefined;
    const files = new Map<string, { item: Item; stats: Stats }>();
    const directories = new Set<string>();
    let bytes = 0;

    const walk = async (trail: Item[], parent: string): Promise<void> => {
      const items = await this.#itemsIn(root, trail);
      const own = items.filter(({ isDirectory }) => !isDirectory);
      checkSkillSize(skill.location, files.size + own.length, bytes);
      const found = await Promise.all(own.map((item) => this.#fs.stat(item.real).catch(undefinedIfGone)));
      for (const [index, item] of own.entries()) {
        const stats = found[index];
        if (stats) files.set(joinPath(parent, item.name), { item, stats });
        bytes += stats?.size ?? 0;
      }
      checkSkillSize(skill.location, files.size, bytes);
      for (const item of items.filter(({ isDirectory }) => isDirectory)) {
        const path = joinPath(parent, item.name);
        directories.add(path);
        await walk([...trail, item], path).catch(undefinedIfGone);
      }
    };

    await walk([{ ...skill, real }], '');
    return { files, directories };
  }

  /** @param skillName Given for a skill's own `SKILL.md`, whose frontmatter then comes from the bytes that are hashed. */
  async #hash({ location }: Item, skillName: string | undefined): Promise<HashedFile | undefined> {
    const startedAt = Date.now();
    const opened = await this.#read(location);
    if (!opened) return undefined;
    const { bytes, stats } = opened;
    const digest = await digestOf(bytes);
    const file: HashedFile = {
      manifest: { digest, size: bytes.length },
      frontmatter: skillName === undefined ? undefined : readFrontmatter(bytes, location, skillName),
      stamp: stats.ctimeMs < startedAt - CLOCK_STEP_MS ? stampOf(stats) : undefined,
      read: () => this.#readIfUnchanged(location, file),
    };
    return file;
  }

  async #readIfUnchanged(location: string, file: HashedFile): Promise<Uint8Array | undefined> {
    const { digest, size } = file.manifest;
    const now = await this.#read(location, size);
    if (now && (await digestOf(now.bytes)) === digest) return now.bytes;
    file.stamp = undefined;
    return undefined;
  }

  /** Reads a plain file that lies in the folder now, and has `size` if that is given. Anything else gives `undefined`. */
  async #read(
    location: string,
    size?: number,
  ): Promise<{ bytes: Uint8Array<ArrayBuffer>; stats: Stats } | undefined> {
    const root = await this.#fs.realpath(this.#location).catch(undefinedIfGone);
    const real = root && (await this.#resolve(root, location));
    if (!real) return undefined;
    // The file may have become a link or a pipe since it was resolved.
    const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = this.#fs.constants;
    const handle = await this.#fs.open(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK).catch(undefinedIfGone);
    if (!handle) return undefined;
    try {
      const stats = await handle.stat();
      if (!stats.isFile() || stats.size !== (size ?? stats.size)) return undefined;
      checkSkillSize(location, 1, stats.size);
      return { bytes: await handle.readFile(), stats };
    } finally {
      await handle.close();
    }
  }

  /** Follows every link, and returns where that ends, unless it is outside the root or under a name with a dot first. */
  async #resolve(root: string, location: string): Promise<string | undefined> {
    const real = await this.#fs.realpath(location).catch(undefinedIfGone);
    if (real === undefined) return undefined;
    const way = this.#path.relative(root, real);
    const isHidden = way
      .split(this.#path.sep)
      .some((name) => name.startsWith('.') && !VOLUME_VERSION.test(name));
    return isHidden || this.#path.isAbsolute(way) ? undefined : real;
  }

  /** Returns what may be served of the last directory of `trail`, in the order of the names. */
  async #itemsIn(root: string, trail: Item[]): Promise<Item[]> {
    const entries = await this.#fs.readdir((trail.at(-1) as Item).real, { withFileTypes: true });
    const items = new Map<string, Item>();
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.name.startsWith('.') || LITTER.test(entry.name)) continue;
      const item = await this.#itemOf(root, trail, entry).catch(undefinedIfGone);
      if (!item) continue;
      if (items.has(item.name))
        this.#leaveOut(item.location, 'Another name there differs only in Unicode form.');
      else items.set(item.name, item);
    }
    return [...items.values()];
  }

  async #itemOf(root: string, trail: Item[], entry: Dirent): Promise<Item | undefined> {
    const { join, sep } = this.#path;
    const parent = trail.at(-1) as Item;
    const location = join(parent.location, entry.name);
    // Node puts U+FFFD in place of the bytes of a name that are not UTF-8.
    if (!isPlainName(entry.name) || entry.name.includes('\uFFFD'))
      return this.#leaveOut(location, 'Its name has a backslash or a control character, or is not UTF-8.');
    const isLink = entry.isSymbolicLink();
    const real = isLink ? await this.#resolve(root, location) : join(parent.real, entry.name);
    if (real === undefined)
      return this.#leaveOut(location, 'It is a link that leads out of the folder, to a dotfile, or nowhere.');
    if (isLink && trail.some((above) => join(above.real, sep).startsWith(join(real, sep))))
      return this.#leaveOut(location, 'It is a link to a folder that holds it.');
    const kind = isLink ? await this.#fs.stat(real) : entry;
    if (!kind.isFile() && !kind.isDirectory())
      return this.#leaveOut(location, 'It is not a file or a folder.');
    const links = parent.links + Number(isLink);
    if (kind.isDirectory() && links > MAX_LINKS)
      return this.#leaveOut(location, `It is a link to a folder, and lies behind ${MAX_LINKS} other links.`);
    return { name: entry.name.normalize(), location, real, isDirectory: kind.isDirectory(), links };
  }

  /** Tells the server's owner, once, of something that they may expect to be served. */
  #leaveOut(location: string, why: string): undefined {
    if (!this.#reported.get(location))
      this.#report(new TypeError(`${printable(location, Infinity)} is left out of the skills. ${why}`));
    this.#reported.set(location, true);
  }
}

/** Returns the source of the skills in a folder. `report` hears of each thing in it that is left out. */
export function folderSource(location: string | URL, report: (error: unknown) => unknown): SkillSource {
  if (!globalThis.process?.getBuiltinModule?.('node:fs'))
    throw new TypeError('This runtime has no file system. Give each skill to addSkill instead.');
  const folder = new Folder(location, report);
  return () => folder.findSkills();
}
