import type { SkillFrontmatter, SkillResource } from '../../../../generated/extensions/skills/index.js';
import type { MaybePromise } from '../../../index.js';
import type { ResourceContext } from '../../../server/index.js';

export interface SourceFile {
  /** Absent for a file that is made at each read. */
  readonly manifest: Omit<SkillResource, 'uri'> | undefined;
  /** Returns the bytes that `manifest` describes, or `undefined` if the file no longer has them. */
  read(ctx: ResourceContext): MaybePromise<Uint8Array | undefined>;
}

/** One skill at one moment. Its paths start at its own directory. */
export interface SkillContent {
  readonly frontmatter: SkillFrontmatter;
  readonly files: ReadonlyMap<string, SourceFile>;
  readonly directories: ReadonlySet<string>;
}

/** Returns a skill as it is now, or `undefined` if it is gone. It throws if the skill cannot be served. */
export type SkillLoader = () => MaybePromise<SkillContent | undefined>;

/** Returns the skills that are there now, by their paths. A skill comes before those that are nested in it. */
export type SkillSource = () => MaybePromise<ReadonlyMap<string, SkillLoader>>;
