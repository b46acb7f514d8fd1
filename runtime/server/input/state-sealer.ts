import { InvalidParamsError } from '../../../generated/index.js';
import { fromBase64, fromUtf8, toBase64, toUtf8 } from '../../util/bytes.js';

const MIN_SECRET_BYTES = 32;
const FORMAT = 'v1';

interface Key {
  /** Names the key without revealing it, so that another process's state can be told from a forgery. */
  readonly id: string;
  readonly cipherKey: CryptoKey;
}

async function deriveKey(secret: Uint8Array<ArrayBuffer>): Promise<Key> {
  const { subtle } = crypto;
  const material = await subtle.importKey('raw', secret, 'HKDF', false, ['deriveBits']);
  const hkdf = {
    name: 'HKDF',
    hash: 'SHA-256',
    salt: new Uint8Array(),
    info: toUtf8(`mcpwright ${FORMAT} state`),
  };
  // The cipher takes 32 bytes, and the id takes 6.
  const bytes = new Uint8Array(await subtle.deriveBits(hkdf, material, 38 * 8));
  const cipherKey = await subtle.importKey('raw', bytes.slice(0, 32), 'AES-GCM', false, [
    'encrypt',
    'decrypt',
  ]);
  return { id: toBase64(bytes.slice(32)), cipherKey };
}

function cipher(iv: Uint8Array<ArrayBuffer>, binding: string): AesGcmParams {
  return { name: 'AES-GCM', iv, additionalData: toUtf8(binding) };
}

let processSecret: Uint8Array<ArrayBuffer> | undefined;

/**
 * Encrypts and authenticates a flow's state, as `v1.<key id>.<nonce>.<ciphertext>`.
 * @see https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow
 */
export class StateSealer {
  readonly #secrets: Uint8Array<ArrayBuffer>[] | undefined;
  readonly #ttlMs: number;
  #keys: Promise<Key[]> | undefined;

  constructor(stateKeys: readonly (string | Uint8Array)[] | undefined, ttlMs: number) {
    this.#ttlMs = ttlMs;
    if (stateKeys === undefined) return;
    this.#secrets = Array.from(stateKeys, (key) =>
      key instanceof Uint8Array ? Uint8Array.from(key) : toUtf8(typeof key === 'string' ? key : ''),
    );
    if (this.#secrets.length === 0 || this.#secrets.some(({ length }) => length < MIN_SECRET_BYTES))
      throw new TypeError(`stateKeys must be a list of secrets, each of ${MIN_SECRET_BYTES} bytes or more.`);
  }

  async seal(flow: object, binding: string): Promise<string> {
    const [{ id, cipherKey }] = (await this.#deriveKeys()) as [Key];
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const plain = toUtf8(JSON.stringify({ sealedAt: Date.now(), flow }));
    const sealed = await crypto.subtle.encrypt(cipher(iv, binding), cipherKey, plain);
    return [FORMAT, id, toBase64(iv), toBase64(new Uint8Array(sealed))].join('.');
  }

  async open<Flow>(state: string, binding: string, ttlMs = this.#ttlMs): Promise<Flow> {
    const [format, id, iv = '', sealed = '', ...rest] = state.split('.', 5);
    if (format !== FORMAT || rest.length > 0)
      throw new InvalidParamsError('This server did not issue the requestState.');
    const key = (await this.#deriveKeys()).find((candidate) => candidate.id === id);
    if (!key) {
      throw new InvalidParamsError(
        'The requestState was sealed by another process, or a removed key. Give every replica the same stateKeys.',
      );
    }
    let plain: ArrayBuffer;
    try {
      plain = await crypto.subtle.decrypt(cipher(fromBase64(iv), binding), key.cipherKey, fromBase64(sealed));
    } catch {
      throw new InvalidParamsError(
        'The requestState was changed, or belongs to another caller, target or arguments.',
      );
    }
    const { sealedAt, flow } = JSON.parse(fromUtf8(new Uint8Array(plain))) as {
      sealedAt: number;
      flow: Flow;
    };
    if (Date.now() > sealedAt + ttlMs) {
      throw new InvalidParamsError('The requestState has expired (stateTtlMs). Start the request again.');
    }
    return flow;
  }

  // Keys are derived on first use, which keeps start-up quick. workerd also allows no randomness outside a request.
  #deriveKeys(): Promise<Key[]> {
    const secrets = this.#secrets ?? [
      (processSecret ??= crypto.getRandomValues(new Uint8Array(MIN_SECRET_BYTES))),
    ];
    return (this.#keys ??= Promise.all(secrets.map(deriveKey)));
  }
}
