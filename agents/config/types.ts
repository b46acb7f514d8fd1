/** What every entry of a config has. */
interface NamedEntry {
  /** The entry's key in the config. */
  readonly name: string;
  /** What the server's tools and prompts begin with: its name, in the characters that a tool's name may have. */
  readonly prefix: string;
}

/** What an entry that can be connected has. */
interface UsableEntry extends NamedEntry {
  /** The only tools to show, by the server's own names. */
  readonly includeTools?: readonly string[] | undefined;
  /** The tools to hide. */
  readonly excludeTools?: readonly string[] | undefined;
  /** How long a call may take. */
  readonly timeoutMs?: number | undefined;
}

/** A server to start as a child process. */
export interface StdioEntry extends UsableEntry {
  readonly type: 'stdio';
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd: string;
}

/** What a config says of the login at one server. */
export interface EntryOAuth {
  /** A client that was registered beforehand. */
  readonly clientId?: string | undefined;
  readonly clientSecret?: string | undefined;
  /** The issuer that registered the client. A secret needs it, and is shown to no other. */
  readonly issuer?: string | undefined;
  readonly scopes?: readonly string[] | undefined;
  readonly redirectUri?: string | undefined;
}

/** A server to reach over Streamable HTTP. */
export interface HttpEntry extends UsableEntry {
  readonly type: 'http';
  readonly url: string;
  /** The headers of every request, with their names in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly oauth: EntryOAuth;
}

/** A server that the config turns off. */
export interface DisabledEntry extends NamedEntry {
  readonly type: 'disabled';
}

/** An entry that cannot be used. */
export interface InvalidEntry extends NamedEntry {
  readonly type: 'invalid';
  readonly error: Error;
}

/** One server of a config, with its variables filled in. It may hold secrets, so do not log it. */
export type ServerEntry = StdioEntry | HttpEntry | DisabledEntry | InvalidEntry;

/** A config file's path or URL, or an object of the same form, such as `{ mcpServers: { … } }`. */
export type ConfigSource = string | URL | object;

/** The options of `readConfig`. */
export interface ReadConfigOptions {
  /** The variables that `${NAME}` reads. Default: `process.env`. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
}
