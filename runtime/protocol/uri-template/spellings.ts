import { expandUriTemplate } from './expand.js';
import { stepsOf, type Variables } from './match.js';
import { isQuery, parseTemplate } from './parse.js';
import { splitAtSteps, type Step } from './steps.js';

// Many URIs name one file. Folding gives them one spelling, so that what guards one guards them all. It errs toward
// calling two URIs the same, since that can only refuse a caller.

/** Private-use characters stand for an expression of a template, and for a `?` or `#` that is plain text. */
const EXPRESSION = '\ue000';
const PLAIN_MARK = '\ue001';

export function decodeLeniently(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => new URLSearchParams(`=${escapes}`).get('') ?? '');
}

/** Folds letter case and Unicode forms, both kinds of slash, `.` and `..`, and the endings that Windows ignores. */
function foldPath(path: string, rootSegments: number): string {
  const segments: string[] = [];
  for (const segment of path.normalize('NFC').toLowerCase().split(/[/\\]/)) {
    const name = segment.replace(/::\$data$/, '').replace(/(?<![. ])[. ]+$/, '');
    if (name) segments.push(name);
    else if (segment === '..' && segments.length > rootSegments) segments.pop();
  }
  return segments.join('/');
}

/** Returns the one spelling of a URI and of all that a file system or a handler could take for it. */
export function foldUri(uri: string): string {
  return foldPath(decodeLeniently(uri), 1).replace(/[?#]/g, PLAIN_MARK);
}

/** Returns the folded URIs that a read could be for: as given, as `URL` and its template read it, and without a query. */
export function spellingsOf(uri: string, template?: string, variables: Variables = {}): string[] {
  const folded = Object.entries(variables).map(([name, value]) => [
    name,
    Array.isArray(value) ? value.map((item) => foldPath(item, 0)) : foldPath(value, 0),
  ]);
  const asRead = template === undefined ? uri : expandUriTemplate(template, Object.fromEntries(folded));
  const whole = URL.canParse(uri) ? [uri, new URL(uri).href] : [uri];
  return [...new Set([...whole, ...whole.map((each) => each.replace(/[?#].*/s, '')), asRead])].map(foldUri);
}

/** Returns the test of whether a folded URI is one of a template's, whatever its variables hold. */
export function foldedMatcher(template: string): (folded: string) => boolean {
  const parts = parseTemplate(template).filter(
    (part) => typeof part === 'string' || !(isQuery(part.operator) || part.operator === '#'),
  );
  const expressions = parts.filter((part) => typeof part !== 'string');
  const literals = foldUri(
    parts.map((part) => (typeof part === 'string' ? part : EXPRESSION)).join(''),
  ).split(EXPRESSION);
  const steps = literals.flatMap((prefix, index): Step[] => {
    const expression = expressions[index];
    const own = expression ? stepsOf(expression, false) : [];
    // Folding drops an empty segment, so a value that fills one may be gone together with its slash.
    const next = literals[index + 1] || (expressions[index + 1]?.operator ?? '/');
    if (own[0]?.prefix === '' && prefix.endsWith('/') && next.startsWith('/')) {
      own[0] = { ...own[0], prefix: '/', optional: true };
      prefix = prefix.slice(0, -1);
    }
    return [...(prefix ? [{ prefix, optional: false }] : []), ...own];
  });
  return (folded) => splitAtSteps(folded, steps, true) !== undefined;
}
