import type { SkillFrontmatter, SkillResource } from '../../../../generated/extensions/skills/index.js';
import { shareAcrossCopies } from '../../../../generated/support.js';
import { canonicalJson } from '../../../util/json.js';
import { messageOf, quote } from '../../../util/text.js';
import { digestOf } from '../content.js';
import { parseSkillFile, type ParsedSkillFile } from '../frontmatter.js';

/** The check that a file failed. An `unlisted` one is not among the skill's files, and was never requested. */
export type VerificationFailure = 'size' | 'digest' | 'frontmatter' | 'unlisted';

/**
 * A file is not what the skill's entry says. Most often the skill has changed since it was listed, so call
 * `skill.refresh()` and have the user approve what that returns.
 */
export class SkillVerificationError extends Error {
  override readonly name = 'SkillVerificationError';
  /** The check that failed. */
  readonly reason: VerificationFailure;

  static {
    shareAcrossCopies(this, 'SkillVerificationError');
  }

  constructor(reason: VerificationFailure, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

export async function verifyBytes(
  bytes: Uint8Array<ArrayBuffer>,
  { uri, size, digest }: SkillResource,
): Promise<void> {
  if (bytes.length !== size)
    throw new SkillVerificationError(
      'size',
      `${quote(uri)} has ${bytes.length} bytes, and its skill's entry says ${size}.`,
    );
  if ((await digestOf(bytes)) !== digest)
    throw new SkillVerificationError(
      'digest',
      `${quote(uri)} does not have the digest that its skill's entry says.`,
    );
}

/** Returns the body of a `SKILL.md` whose frontmatter is, field by field, the entry's. */
export function verifyFrontmatter(bytes: Uint8Array, uri: string, listed: SkillFrontmatter): string {
  let parsed: ParsedSkillFile;
  try {
    parsed = parseSkillFile(bytes, quote(uri));
  } catch (cause) {
    throw new SkillVerificationError('frontmatter', messageOf(cause), { cause });
  }
  const [found, expected] = [new Map(Object.entries(parsed.frontmatter)), new Map(Object.entries(listed))];
  for (const field of new Set([...found.keys(), ...expected.keys()])) {
    if (canonicalJson(found.get(field)) !== canonicalJson(expected.get(field)))
      throw new SkillVerificationError(
        'frontmatter',
        `The field ${quote(field)} of ${quote(uri)} differs from its entry.`,
      );
  }
  return parsed.body;
}
