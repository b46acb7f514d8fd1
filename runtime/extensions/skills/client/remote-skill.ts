import {
  DIRECTORY_MIME_TYPE,
  MAX_SKILL_BYTES,
  SKILL_FILE,
  type Skill,
  type SkillFrontmatter,
} from '../../../../generated/extensions/skills/index.js';
import type { CallOptions, Client } from '../../../client/index.js';
import { InvalidParamsError, LocalError, type ReadResourceResult } from '../../../index.js';
import { fromBase64, toUtf8 } from '../../../util/bytes.js';
import { canonicalJson } from '../../../util/json.js';
import { messageOf, quote } from '../../../util/text.js';
import { digestOf, exactText } from '../content.js';
import { decodeName, encodePath, joinPath, pathAfter, stepToward } from '../paths.js';
import { directoriesLike, findPath, manifestOf, readingsOf, type Manifest } from './manifest.js';
import { getEntry, listEntries, readDirectory } from './requests.js';
import { SkillVerificationError, verifyBytes, verifyFrontmatter } from './verify.js';

/** A file of a skill, which has passed every check that the skill's entry allows. */
export interface SkillFile {
  /** Its URI on the skill's server. */
  readonly uri: string;
  /** Its path in the skill's directory. */
  readonly path: string;
  /** Its type, as the server reports it. */
  readonly mimeType: string | undefined;
  /** Exactly the bytes that its digest covers. */
  readonly bytes: Uint8Array;
  /** Those bytes as text, without a byte order mark. It is `undefined` if they are not UTF-8. */
  readonly text: string | undefined;
}

/** Returns the one of a read's contents that is the file, with its bytes. */
function fileIn(
  { contents }: ReadResourceResult,
  uri: string,
): { bytes: Uint8Array<ArrayBuffer>; mimeType?: string } {
  const content = contents.find((each) => decodeName(each.uri) === decodeName(uri));
  if (!content) throw new LocalError('invalid-response', `The server sent no content for ${quote(uri)}.`);
  const { text, blob, mimeType }: { text?: unknown; blob?: unknown; mimeType?: string } = content;
  try {
    return { bytes: typeof text === 'string' ? toUtf8(text) : fromBase64(String(blob)), mimeType };
  } catch (cause) {
    throw new LocalError('invalid-response', `The content of ${quote(uri)} is not base64.`, { cause });
  }
}

/**
 * A skill on one server, held at one entry. It reads a file only when asked, only from that server, and only if the
 * entry has it. It never changes, so what the user approved is what gets read.
 *
 * @example
 * const skill = await getSkill(client, 'skill://refunds/SKILL.md');
 * const { body } = await skill.load();
 * const { text } = await skill.read('references/policy.md');
 */
export class RemoteSkill {
  /** The URI of its `SKILL.md`. Another server may use the same one for another skill. */
  readonly uri: string;
  /** Its name, which is a label. Other skills may have it too. */
  readonly name: string;
  /** What it is for, and when a model should load it. */
  readonly description: string;
  /** The paths of all its files, or `undefined` if it is dynamic. A dynamic skill's bytes cannot be verified. */
  readonly files: readonly string[] | undefined;
  readonly #client: Client;
  readonly #entry: Skill;
  readonly #manifest: Manifest;
  /** For a dynamic skill, the size of each file that has been read. */
  readonly #retrieved = new Map<string, number>();

  /**
   * Holds a skill at an entry, such as one that you stored when the user approved it. It sends nothing.
   *
   * @param client A client of the server that the entry came from.
   * @throws If the entry is not valid.
   */
  constructor(client: Client, entry: Skill) {
    this.#client = client;
    this.#entry = structuredClone(entry);
    this.#manifest = manifestOf(this.#entry);
    this.uri = entry.uri;
    this.name = entry.frontmatter.name;
    this.description = entry.frontmatter.description;
    this.files = this.#manifest.files && Object.freeze([...this.#manifest.files.keys()]);
  }

  /** A copy of its entry, as the server sent it. */
  get entry(): Skill {
    return structuredClone(this.#entry);
  }

  /** A copy of all the fields of its frontmatter. */
  get frontmatter(): SkillFrontmatter {
    return structuredClone(this.#entry.frontmatter);
  }

  /**
   * Returns a digest of the frontmatter and of every file's URI and digest, to store with the user's approval. Any
   * change to the skill changes it. A dynamic skill has none, since no approval can cover what it will serve.
   */
  async fingerprint(): Promise<string | undefined> {
    const { frontmatter, resources } = this.#entry;
    if (resources === 'dynamic') return undefined;
    const files = resources.map(({ uri, digest }) => `${digest} ${uri}`).sort();
    return digestOf(toUtf8(canonicalJson([frontmatter, files])));
  }

  /**
   * Reads `SKILL.md`, and verifies its size, digest and frontmatter. `body` is the Markdown below the frontmatter.
   *
   * @throws A `SkillVerificationError` if the file is not what the entry says.
   */
  async load(
    options: CallOptions = {},
  ): Promise<SkillFile & { readonly text: string; readonly body: string }> {
    return (await this.read(SKILL_FILE, options)) as SkillFile & { text: string; body: string };
  }

  /**
   * Reads one of its files, and verifies its size and digest.
   *
   * @param reference A path from the skill's directory, as its instructions write it, or the file's URI.
   * @throws A `SkillVerificationError` if the entry lacks the file, or the file is not what the entry says.
   */
  async read(reference: string, options: CallOptions = {}): Promise<SkillFile> {
    return this.#follow(
      reference,
      (_, files) => files,
      (path) => this.#readFile(path, options),
    );
  }

  /**
   * Returns the paths of what lies directly in one of its directories. A directory's path ends in a slash. The answer
   * comes from the entry, and only a dynamic skill's server is asked.
   *
   * @param reference As for `read`. Default: the skill's own directory.
   */
  async readDirectory(reference = '', options: CallOptions = {}): Promise<string[]> {
    return this.#follow(reference, directoriesLike, (path) => this.#childrenOf(path, options));
  }

  /** Returns the skill as the server has it now. If its fingerprint differs, the user must approve it again. */
  refresh(options: CallOptions = {}): Promise<RemoteSkill> {
    return getSkill(this.#client, this.uri, { ...options, fresh: true });
  }

  /** Lets `JSON.stringify` write the entry. */
  toJSON(): Skill {
    return this.entry;
  }

  #uriOf(path: string): string {
    return joinPath(this.#manifest.root, encodePath(path));
  }

  /**
   * Calls `use` with the path that a reference means. Only its server can say which that is in a dynamic skill.
   *
   * @param candidatesFor Returns the paths in the manifest that a reading of the reference may be.
   */
  async #follow<T>(
    reference: string,
    candidatesFor: (reading: string, files: readonly string[]) => readonly string[],
    use: (path: string) => Promise<T>,
  ): Promise<T> {
    const { files } = this;
    const readings = readingsOf(reference, this.#manifest.root);
    const [path, other] = files
      ? [
          findPath(
            readings,
            readings.flatMap((each) => candidatesFor(each, files)),
          ),
        ]
      : readings;
    if (path === undefined)
      throw new SkillVerificationError(
        'unlisted',
        `The skill ${quote(this.uri)} has no ${quote(reference)}.`,
      );
    return use(path).catch((error: unknown) => {
      if (other === undefined || !(error instanceof InvalidParamsError)) throw error;
      return use(other);
    });
  }

  async #readFile(path: string, options: CallOptions): Promise<SkillFile> {
    const uri = this.#manifest.files?.get(path)?.uri ?? this.#uriOf(path);
    const result = await this.#client.readResource(uri, options);
    try {
      return await this.#verify(result, path, uri);
    } catch (error) {
      // The client's cache may hold the file as it was before this entry.
      if (!(error instanceof SkillVerificationError) || !result.ttlMs || options.fresh) throw error;
      return this.#readFile(path, { ...options, fresh: true });
    }
  }

  async #childrenOf(directory: string, options: CallOptions): Promise<string[]> {
    const children = new Set<string>();
    if (this.files) {
      for (const file of this.files) {
        const name = stepToward(file, directory);
        const child = name && joinPath(directory, name);
        if (child) children.add(child === file ? child : `${child}/`);
      }
    } else {
      for await (const { uri, mimeType } of readDirectory(this.#client, this.#uriOf(directory), options)) {
        const child = pathAfter(`${this.#manifest.root}/`, uri);
        if (child) children.add(mimeType === DIRECTORY_MIME_TYPE ? `${child}/` : child);
      }
    }
    return [...children];
  }

  async #verify(result: ReadResourceResult, path: string, uri: string): Promise<SkillFile> {
    const { bytes, mimeType } = fileIn(result, uri);
    const listed = this.#manifest.files?.get(path);
    if (listed) await verifyBytes(bytes, listed);
    else this.#count(path, bytes.length);
    const file = { uri, path, mimeType, bytes, text: exactText(bytes)?.replace(/^\uFEFF/, '') };
    if (path !== SKILL_FILE) return file;
    return Object.assign(file, { body: verifyFrontmatter(bytes, uri, this.#entry.frontmatter) });
  }

  /** A dynamic skill's entry has no sizes, so the limit applies to what is read of it. */
  #count(path: string, size: number): void {
    let total = size;
    for (const [other, bytes] of this.#retrieved) if (other !== path) total += bytes;
    if (total > MAX_SKILL_BYTES)
      throw new LocalError('limit', `The skill ${quote(this.uri)} has more than ${MAX_SKILL_BYTES} bytes.`);
    this.#retrieved.set(path, size);
  }
}

/**
 * Walks the skills that a server lists, and reads none of their files. A server without the extension has none. An
 * entry that breaks the extension's rules is left out, with a warning.
 *
 * @example
 * for await (const skill of listSkills(client)) console.log(skill.name, skill.description);
 */
export async function* listSkills(client: Client, options: CallOptions = {}): AsyncIterable<RemoteSkill> {
  for await (const entry of listEntries(client, options)) {
    let skill: RemoteSkill;
    try {
      skill = new RemoteSkill(client, entry);
    } catch (error) {
      client.warn(`${messageOf(error)} It is left out of the list.`);
      continue;
    }
    yield skill;
  }
}

/**
 * Returns the skill whose `SKILL.md` is at a URI, whether or not the server lists it. It reads none of its files.
 *
 * @throws An `InvalidParamsError` if the server has no such skill.
 * @example
 * const skill = await getSkill(client, 'skill://refunds/SKILL.md');
 */
export async function getSkill(client: Client, uri: string, options: CallOptions = {}): Promise<RemoteSkill> {
  return new RemoteSkill(client, await getEntry(client, uri, options));
}
