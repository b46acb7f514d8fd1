import { isCredentialName } from '../runtime/util/text.js';
import type { HttpEntry, ServerEntry, StdioEntry } from './config/types.js';

type StdioAddress = Pick<StdioEntry, 'args' | 'env'>;
type HttpAddress = Pick<HttpEntry, 'url' | 'headers'>;

const HIDDEN = '[secret]';
/** Shorter values turn up by chance, in messages and even more in data. */
const MIN_LENGTH_IN_MESSAGES = 4;
const MIN_LENGTH_IN_DATA = 8;

/** A setting within a text: `--token=abc`, `API_KEY=abc`, `Authorization: Bearer abc`, a query or a member of JSON. */
const SETTING = /(?<![\w-])([\w-]+)["']?(?:=|: ?)["']?(?=(?:(?:Bearer|Basic|Token) +)?([^\s"'&;,]+))/gi;
/** The user and the password of a URL such as `postgres://ada:abc@host`. */
const LOGIN = /:\/\/([^\s/:@]*:([^\s/]+))@/g;

/** What the user typed to reach a server. */
interface Secrets {
  credentials: string[];
  /** Values such as a project's name, which data may rightly hold. */
  others: string[];
}

function sortByName(values: [name: string, value: string | undefined][]): Secrets {
  const secrets: Secrets = { credentials: [], others: [] };
  for (const [name, value = ''] of values) {
    const group = isCredentialName(name) ? secrets.credentials : secrets.others;
    group.push(value);
    // A log is read by lines, and a private key has many.
    if (value.includes('\n')) group.push(...value.split(/\r?\n/));
    // A server may repeat only the credential in `Bearer abc` or in `a=b; c=d`.
    if (/authorization/i.test(name)) group.push(value.replace(/^\S+ +/, ''));
    if (/cookie/i.test(name)) group.push(...value.split(';').map((cookie) => cookie.replace(/^[^=]*=/, '')));
  }
  return secrets;
}

function stdioSecrets({ args, env }: StdioAddress): Secrets {
  // A server may take a credential as `--token abc` or as `--token=abc`.
  const flags = args.map((word, at): [string, string] => {
    const [, name = '', value = args[at + 1] ?? ''] = /^(--[\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    return [name, value];
  });
  const texts = [...args, ...Object.values(env)].join('\n');
  const settings = [...texts.matchAll(SETTING)].map(([, name, value]): [string, string] => [name!, value!]);
  const named = [...flags, ...settings].filter(([name]) => isCredentialName(name));
  const secrets = sortByName([...Object.entries(env), ...named]);
  // A password may be a word such as "postgres", so data loses it only together with its user.
  for (const [, login, password] of texts.matchAll(LOGIN)) {
    secrets.credentials.push(login!);
    secrets.others.push(password!);
  }
  return secrets;
}

function httpSecrets({ url, headers }: HttpAddress): Secrets {
  const { searchParams, search, pathname } = new URL(url);
  // `searchParams` decodes the query, and a server may repeat it as written. A value with no name counts as a key.
  const asWritten = search
    .slice(1)
    .split('&')
    .map((pair): [string, string] => {
      const [, name = 'key', value = ''] = /^(?:([^=]*)=)?(.*)$/.exec(pair)!;
      return [name, value];
    });
  const { credentials, others } = sortByName([...Object.entries(headers), ...searchParams, ...asWritten]);
  // A long segment with digits may be a key or a workspace's id, so data loses it only as part of the whole path.
  const keyLike = pathname.split('/').filter((segment) => segment.length >= 16 && /\d/.test(segment));
  if (keyLike.length > 0) credentials.push(pathname);
  if (search) credentials.push(pathname + search);
  return { credentials, others: [...others, ...keyLike] };
}

/** Returns each value as typed, as JSON spells it and as a URL does, longest first. */
function spellings(values: string[], minLength: number): string[] {
  return values
    .filter((value) => value.length >= minLength)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value)])
    .sort((a, b) => b.length - a.length);
}

/** Keeps what the user typed to reach a server from being printed, even when the server repeats it. */
export class Redactor {
  /** Whether `inData` has replaced anything, which the user must be told. */
  hasChangedData = false;
  readonly #hiddenInMessages: string[];
  readonly #hiddenInData: string[];

  constructor(...addresses: (StdioAddress | HttpAddress)[]) {
    const secrets = addresses.map((address) =>
      'args' in address ? stdioSecrets(address) : httpSecrets(address),
    );
    const credentials = secrets.flatMap((each) => each.credentials);
    const others = secrets.flatMap((each) => each.others);
    this.#hiddenInMessages = spellings([...credentials, ...others], MIN_LENGTH_IN_MESSAGES);
    this.#hiddenInData = spellings(credentials, MIN_LENGTH_IN_DATA);
  }

  /** Hides the value of every header, variable and query parameter in an error or a warning. */
  inMessage(text: string): string {
    for (const secret of this.#hiddenInMessages) text = text.replaceAll(secret, HIDDEN);
    // A message quotes only so much of a server's text, and the cut can fall inside a secret.
    for (const secret of this.#hiddenInMessages)
      for (let length = Math.min(secret.length, text.length); length >= MIN_LENGTH_IN_MESSAGES; length--)
        text = text.replaceAll(`${secret.slice(0, length)}…`, `${HIDDEN}…`);
    return text;
  }

  /** Returns a copy of a result or a listing in which credentials are hidden. */
  inData<T>(value: T): T {
    if (typeof value === 'string') {
      const hidden = this.#hiddenInData.reduce(
        (text: string, secret) => text.replaceAll(secret, HIDDEN),
        value,
      );
      this.hasChangedData ||= hidden !== value;
      return hidden as T;
    }
    if (this.#hiddenInData.length === 0 || typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.inData(item)) as T;
    const members = Object.entries(value).map(([key, member]) => [this.inData(key), this.inData(member)]);
    return Object.fromEntries(members) as T;
  }
}

/** Returns a redactor for the secrets of all the entries. */
export function redactorFor(entries: readonly ServerEntry[]): Redactor {
  return new Redactor(
    ...entries.flatMap((entry) => {
      if (entry.type !== 'http') return entry.type === 'stdio' ? entry : [];
      return {
        url: entry.url,
        headers: { ...entry.headers, 'client-secret': entry.oauth.clientSecret ?? '' },
      };
    }),
  );
}
