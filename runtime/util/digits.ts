import { reparseLostNumbers } from './numbers.js';

/** While JSON is being written: whether it has met any `Digits`, and the mark that they then go under. */
let writing: { hasDigits: boolean; mark: string } | undefined;

/** A number that a double cannot hold, on its way from one server to another's client. To other code it is a string. */
export class Digits extends String {
  toJSON(): string {
    if (writing) writing.hasDigits = true;
    return (writing?.mark ?? '') + this.valueOf();
  }
}

/** Like `JSON.stringify`, but writes `Digits` as the numbers that they were. */
export function stringifyDigits(value: object): string {
  const state = (writing = { hasDigits: false, mark: '' });
  try {
    const json = JSON.stringify(value);
    if (!state.hasDigits) return json;
    state.mark = crypto.randomUUID();
    return JSON.stringify(value).replace(new RegExp(`"${state.mark}([^"]*)"`, 'g'), '$1');
  } finally {
    writing = undefined;
  }
}

/** Like `JSON.parse`, but reads a number that a double cannot hold as `Digits`. */
export function parseDigits(text: string): unknown {
  let mark = '';
  const marked = reparseLostNumbers(text, (literal) => `"${(mark ||= crypto.randomUUID())}${literal}"`);
  if (marked === undefined) return JSON.parse(text);
  return JSON.parse(JSON.stringify(marked), (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? new Digits(value.slice(mark.length)) : value,
  );
}
