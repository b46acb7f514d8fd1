import { isObject } from '../../runtime/util/json.js';
import { quote } from '../../runtime/util/text.js';

function textOf(value: unknown): string | undefined {
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
}

/**
 * Reads the members of one object of a config. Each method takes the names that different hosts give one member, and
 * returns `undefined` if it is absent or null. An error names the member and never its value, which may be a secret.
 */
export class Fields {
  readonly #members: Record<string, unknown>;

  constructor(members: Record<string, unknown>) {
    this.#members = members;
  }

  /** Returns the first of these names that the object has. */
  find(...names: string[]): string | undefined {
    return names.find((name) => this.#members[name] != null);
  }

  text(...names: string[]): string | undefined {
    return this.#read(names, 'text', textOf);
  }

  flag(...names: string[]): boolean | undefined {
    return this.#read(names, 'true or false', (value) => (typeof value === 'boolean' ? value : undefined));
  }

  list(...names: string[]): string[] | undefined {
    return this.#read(names, 'a list of texts', (value) => {
      const items = Array.isArray(value) ? value.map(textOf) : undefined;
      return items?.every((item) => item !== undefined) ? items : undefined;
    });
  }

  /** Reads a list that may also be written as one text, with spaces between its items. */
  words(name: string): string[] | undefined {
    const value = this.#members[name];
    return typeof value === 'string' ? value.split(/\s+/).filter(Boolean) : this.list(name);
  }

  /** Reads an object of texts, in which a null becomes `undefined`. */
  pairs(name: string): [string, string | undefined][] {
    const fields = this.object(name);
    return fields ? Object.keys(fields.#members).map((key) => [key, fields.text(key)]) : [];
  }

  object(...names: string[]): Fields | undefined {
    return this.#read(names, 'an object', (value) => (isObject(value) ? new Fields(value) : undefined));
  }

  #read<T>(names: string[], what: string, convert: (value: unknown) => T | undefined): T | undefined {
    const name = this.find(...names);
    if (name === undefined) return undefined;
    const converted = convert(this.#members[name]);
    if (converted === undefined) throw new TypeError(`${quote(name)} must be ${what}.`);
    return converted;
  }
}
