import { SKILL_FILE } from '../../../../generated/extensions/skills/index.js';
import type { Registration, Server } from '../../../server/index.js';
import { messageOf, quote } from '../../../util/text.js';
import { isPlainName, joinPath, parentsOf, stepToward } from '../paths.js';
import { coalesce } from '../../../util/promises.js';
import { SkillRegistry } from './registry.js';
import { ServedSkill, type SkillOptions, type SkillOwner } from './served-skill.js';
import type { SkillLoader, SkillSource } from './source.js';

/** The skills of one source on one server, which are added and removed together. */
export class Collection implements SkillOwner {
  readonly server: Server;
  readonly options: SkillOwner['options'];
  readonly #prefix: string;
  readonly #source: SkillSource;
  readonly #registry: SkillRegistry;
  /** All that the source has, by its own paths. Those that are invalid are kept, since they may be mended. */
  readonly #skills = new Map<string, { skill: ServedSkill; load: SkillLoader }>();
  /** When it last finished looking for skills. */
  scannedAt = Date.now();
  #isUnreadable = false;
  #isRemoved = false;

  /** Looks for skills that have come, gone or been mended. */
  readonly rescan = coalesce(async () => {
    this.#follow(await this.#find());
    for (const { skill } of [...this.#skills.values()]) if (!skill.isServed) await skill.refresh();
    this.scannedAt = Date.now();
  });

  constructor(server: Server, source: SkillSource, { prefix = '', ...options }: SkillOptions) {
    if (prefix !== '' && !prefix.split('/').every(isPlainName))
      throw new TypeError(`The prefix ${quote(prefix)} must be a path such as "acme/billing".`);
    this.server = server;
    this.options = options;
    this.#prefix = prefix.normalize();
    this.#source = source;
    this.#registry = SkillRegistry.of(server);
  }

  /** Serves all of the skills, or none of them. The error names every skill that is invalid. */
  async open(): Promise<Registration> {
    const found = await this.#source();
    if (found.size === 0) throw new TypeError(`It holds no ${SKILL_FILE}.`);
    this.#follow(found);
    const faults = new Set<string>();
    for (const [path, { skill }] of this.#skills) {
      // A nested SKILL.md may be a mere template, and is a file of the skill around it in any case.
      const isNested = parentsOf(path).some((parent) => found.has(parent));
      await skill
        .load()
        .catch((error: unknown) => (isNested ? skill.report(error) : faults.add(messageOf(error))));
    }
    const remove = (): void => {
      this.#isRemoved = true;
      this.#follow(new Map());
      this.#registry.collections.delete(this);
    };
    try {
      if (faults.size > 0) throw new TypeError([...faults].join('\n'));
      this.#registry.add(this);
    } catch (error) {
      remove();
      throw error;
    }
    return { remove };
  }

  /** Whether a path lies under its prefix. */
  mayHold(path: string): boolean {
    return stepToward(path, this.#prefix) !== undefined;
  }

  enlist(skill: ServedSkill): Registration {
    return this.#registry.enlist(skill);
  }

  /** A source that cannot be read has no skills for now, and the server's others are still served. */
  async #find(): Promise<ReadonlyMap<string, SkillLoader>> {
    try {
      const found = await this.#source();
      this.#isUnreadable = false;
      return this.#isRemoved ? new Map() : found;
    } catch (error) {
      if (!this.#isUnreadable) this.server.report(error);
      this.#isUnreadable = true;
      return new Map();
    }
  }

  #follow(found: ReadonlyMap<string, SkillLoader>): void {
    for (const [path, { skill, load }] of this.#skills) {
      if (found.get(path) === load) continue;
      skill.remove();
      this.#skills.delete(path);
    }
    for (const [path, load] of found)
      if (!this.#skills.has(path))
        this.#skills.set(path, { skill: new ServedSkill(joinPath(this.#prefix, path), load, this), load });
  }
}
