import { SKILL_URI_SCHEME } from '../../../../generated/extensions/skills/index.js';
import {
  InvalidParamsError,
  ListResourcesRequest,
  ListResourceTemplatesRequest,
  ReadResourceRequest,
  type Result,
} from '../../../index.js';
import type { Server } from '../../../server/index.js';
import { pathAfter } from '../paths.js';
import { SkillRegistry } from './registry.js';

const following = new WeakSet<Server>();

/**
 * Makes the methods of resources follow the folders too, since a replica may get one of them before any list of skills.
 * It asks no `visible`, which may rest on what later middleware puts on `ctx`.
 */
export function followFolders(server: Server): void {
  if (following.has(server)) return;
  following.add(server);
  const registry = SkillRegistry.of(server);

  /** A read that succeeds costs nothing more. One that fails is tried again if another skill now holds its path. */
  async function read(path: string, attempt: () => Promise<Result>): Promise<Result> {
    const innermost = (): unknown => registry.around(path).at(-1);
    const before = innermost();
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof InvalidParamsError)) throw error;
      await registry.rescan((collection) => collection.mayHold(path));
      if ([before, undefined].includes(innermost())) throw error;
      return attempt();
    }
  }

  server.use((next) => (call) => {
    const { method, params } = call;
    if (method === ReadResourceRequest.method) {
      const uri = String(params.uri);
      const path =
        uri.length > server.limits.maxUriLength ? undefined : pathAfter(SKILL_URI_SCHEME, uri)?.normalize();
      if (path !== undefined) return read(path, () => next(call));
    }
    const isList = method === ListResourcesRequest.method || method === ListResourceTemplatesRequest.method;
    return isList && params.cursor === undefined
      ? registry.rescan(() => true).then(() => next(call))
      : next(call);
  });
}
