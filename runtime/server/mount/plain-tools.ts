import type { PassedTool, ToolEntry } from '../features/provider.js';
import type { Mount } from './mount.js';
import type { Candidate } from './router.js';

const MAX_KEPT = 10_000;

/**
 * Remembers the way to each plain tool of a mounted `Server`, where that way is the same for every caller. Finding it
 * anew for each call was half of what such a mount costs.
 */
export class PlainTools {
  readonly #kept = new Map<string, { to: Candidate; tool: ToolEntry; entry: PassedTool }>();

  /** Returns nothing once the tool has been replaced, or is no longer plain. */
  get(name: string): PassedTool | undefined {
    const kept = this.#kept.get(name);
    return kept && kept.to.upstream.link.plainTool?.(kept.to.name) === kept.tool ? kept.entry : undefined;
  }

  offer(name: string, to: Candidate, entry: PassedTool, mounts: readonly Mount[]): void {
    const { mount, upstream } = to;
    const tool = mount.fixed && !mount.visible && !mount.filter && upstream.link.plainTool?.(to.name);
    if (!tool || !mounts.includes(mount)) return;
    if (mounts.some((other) => other !== mount && name.startsWith(other.prefix))) return;
    if (this.#kept.size >= MAX_KEPT) this.clear();
    this.#kept.set(name, { to, tool, entry });
  }

  /** Call it whenever a mount comes or goes. */
  clear(): void {
    this.#kept.clear();
  }
}
