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
