/** A place in a log, as `LogPage` describes it. It is also the cursor that clients get. */
export interface Position {
  readonly time: number;
  readonly count: number;
}

/** Returns `undefined` for text that is no position, as a cursor from a client may be. */
export function parsePosition(text: string): Position | undefined {
  const parts = /^(\d{1,15})-(\d{1,15})$/.exec(text);
  return parts ? { time: Number(parts[1]), count: Number(parts[2]) } : undefined;
}

export function isAfter(one: Position, other: Position): boolean {
  return (one.time - other.time || one.count - other.count) > 0;
}
