import { createHash } from 'node:crypto';

const DIGEST_LENGTH = 6;

/**
 * Returns a distinct name of at most `maxLength` letters, digits, `_` and `-` for each of `names`. A name that fits
 * stays. One that would be too long, unreadable or the same as another ends in a digest of itself, so that the
 * outcome does not depend on their order.
 *
 * @param unfit Matches the runs of characters to replace.
 */
export function fitNames(
  names: Iterable<string>,
  maxLength: number,
  unfit = /[^\w-]+/g,
): Map<string, string> {
  const plainNames = new Map([...names].map((name) => [name, name.replace(unfit, '_')]));
  const uses = new Map<string, number>();
  for (const plain of plainNames.values()) uses.set(plain, (uses.get(plain) ?? 0) + 1);

  const taken = new Set(uses.keys());
  function withDigest(seed: string, plain: string): string {
    const digest = createHash('sha256').update(seed).digest('hex').slice(0, DIGEST_LENGTH);
    const room = maxLength - DIGEST_LENGTH - 1;
    // A long name begins with its server and ends with what it does, so its middle goes.
    const kept =
      plain.length > room ? plain.slice(0, room / 3) + plain.slice(-Math.ceil((2 * room) / 3)) : plain;
    const fitted = `${kept.replace(/_$/, '')}_${digest}`;
    if (taken.has(fitted)) return withDigest(fitted, plain);
    taken.add(fitted);
    return fitted;
  }
  return new Map(
    [...plainNames].map(([name, plain]) => {
      const isDistinct = plain === name || (uses.get(plain) === 1 && /[^_]/.test(plain));
      return [
        name,
        isDistinct && plain !== '' && plain.length <= maxLength ? plain : withDigest(name, plain),
      ];
    }),
  );
}
