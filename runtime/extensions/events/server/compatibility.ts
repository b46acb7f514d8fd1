import { canonicalJson, isObject } from '../../../util/json.js';

/**
 * Whether a reader that was written for the schema `before` still finds what it expects under `after`: no member has
 * been dropped, made optional or given another type. It follows `properties` and `items`, and takes the rest on trust.
 */
export function keepsMembers(before: unknown, after: unknown): boolean {
  if (!isObject(before)) return true;
  if (!isObject(after)) return false;
  if (before.type !== undefined && canonicalJson(before.type) !== canonicalJson(after.type)) return false;
  const stillRequired = [after.required].flat();
  return (
    [before.required ?? []].flat().every((name) => stillRequired.includes(name)) &&
    Object.entries(Object(before.properties)).every(([name, member]) =>
      keepsMembers(member, Object(after.properties)[name]),
    ) &&
    keepsMembers(before.items, after.items)
  );
}
