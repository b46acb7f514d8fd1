import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { isObject } from '../../runtime/util/json.js';
import { quote } from '../../runtime/util/text.js';
import type { Origin } from './origin.js';

type Environment = Readonly<Record<string, string | undefined>>;

/** Matches `${…}`, which may hold one more in its default, and `$NAME`. */
const REFERENCE = /\$\{((?:[^${}]|\$(?!\{)|\$\{[^${}]*\})*)\}|\$([A-Za-z_]\w*)/g;
/** A value such as `$TOKEN` or `Bearer $TOKEN`, which nobody means literally. */
const BARE_VALUE = /^(\w+ )?\$([A-Z][A-Z\d_]*)$/;

/** Fills in the variables that hosts know. Each method throws if one has no value. */
export class Variables {
  readonly #env: Environment;
  readonly #isGemini: boolean;
  readonly #predefined: ReadonlyMap<string, string>;
  readonly #inputs: readonly Record<string, unknown>[];

  /** @param inputs The `inputs` of a VS Code config. */
  constructor(env: Environment, { workspace, isGemini }: Origin, inputs: unknown) {
    this.#env = env;
    this.#isGemini = isGemini;
    this.#inputs = Array.isArray(inputs) ? inputs.filter(isObject) : [];
    this.#predefined = new Map([
      ['workspaceFolder', workspace],
      ['workspaceRoot', workspace],
      ['workspaceFolderBasename', basename(workspace)],
      ['userHome', homedir()],
      ['pathSeparator', sep],
      ['/', sep],
    ]);
  }

  /**
   * @param serverEnv For an argument: the server's own variables. Programs such as `mcp-remote` and `sh` fill those
   * in themselves, which keeps a secret off their command line.
   */
  inText(text: string, serverEnv: Environment = {}): string {
    return text.replace(REFERENCE, (whole, inner: string | undefined, bare: string | undefined) => {
      const name = inner ?? bare!;
      if (Object.hasOwn(serverEnv, name) && serverEnv[name] !== this.#read(name)) return whole;
      if (inner !== undefined) return this.#resolve(inner) ?? whole;
      return (this.#isGemini ? this.#read(name) : undefined) ?? whole;
    });
  }

  /** Fills in the value of a header or of a server's variable. */
  inValue(text: string): string {
    return this.inText(text.replace(BARE_VALUE, '$1$${$2}'));
  }

  /** Fills in a path, which may begin with `~`. */
  inPath(text: string): string {
    return this.inText(text.replace(/^~(?=$|[/\\])/, '$${userHome}'));
  }

  #read(name: string): string | undefined {
    return Object.hasOwn(this.#env, name) ? this.#env[name] : undefined;
  }

  /** Returns `undefined` for what is no host's variable, such as a shell's `${1}` or `${name%.txt}`. */
  #resolve(reference: string): string | undefined {
    const predefined = this.#predefined.get(reference);
    if (predefined !== undefined) return predefined;
    if (reference.startsWith('input:')) return this.#input(reference.slice('input:'.length));
    if (/^(command|config|file|workspaceFolder):[^-]/.test(reference))
      throw new TypeError(`Only its host can fill in ${quote(`\${${reference}}`)}. Use \${NAME} instead.`);

    const [, name, fallback] = /^(?:env:)?((?<=:)[^:]+|[A-Za-z_]\w*)(?::-(.*))?$/s.exec(reference) ?? [];
    if (name === undefined) return undefined;
    const value = this.#read(name);
    if (fallback !== undefined) return value || this.inText(fallback);
    if (value === undefined) throw new TypeError(`The variable ${name} is not set.`);
    return value;
  }

  /** VS Code asks its user for an input. There may be no user here, so a variable stands in. */
  #input(id: string): string {
    const name = `MCP_INPUT_${id.toUpperCase().replace(/\W/g, '_')}`;
    const value = this.#read(name) ?? this.#inputs.find((input) => input.id === id)?.default;
    if (typeof value === 'string') return value;
    throw new TypeError(`The input ${quote(id)} has no value. Set the variable ${name}.`);
  }
}
