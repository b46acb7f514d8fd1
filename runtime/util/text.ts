/** Returns what a thrown value says. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** Returns a peer's text for a message, where it stands without quotation marks: short, and with no control codes. */
export function printable(text: string, length = 300): string {
  return shorten(text, length).replace(/\p{C}/gu, ' ');
}

/** Quotes a peer's text for a message: short, and with no control codes. */
export function quote(text: string, length = 200): string {
  const quoted = JSON.stringify(shorten(text, length));
  return quoted.replace(/[\p{Cc}\p{Bidi_C}]/gu, '\ufffd');
}

/** Whether a host name, as `URL` spells it, means this machine. */
export function isLoopback(hostname: string): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || /^127(\.\d{1,3}){3}$/.test(hostname);
}

/** Returns what `work` returns. If it throws, the error says what was being done, in front of why it failed. */
export function explainFailure<T>(what: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new TypeError(`${what} ${messageOf(cause)}`, { cause });
  }
}

/** Judges a name by its last word, so that `X-Api-Key` is a credential, and `author` and `TOKEN_FILE` are not. */
export function isCredentialName(name: string): boolean {
  return /(auth|authori[sz]ation|token|key|secret|passw(or)?d|cookie|credentials?|signature|jwt)$|(^|[-_])(sig|pat)$/i.test(
    name,
  );
}
