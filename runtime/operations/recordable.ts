import { childPath } from '../kube/diff.js';
import { field } from '../kube/json.js';

/** The most bytes of JSON in an operation's key, input or result, or in a step's result. */
export const valueLimit = 32 * 1024;

/** Says where a value is something that would not come back from JSON as it went in. It never quotes the value. */
function notJson(value: unknown, path: string, ancestors: readonly unknown[]): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : `${path} is ${value}`;
  if (typeof value !== 'object') return `${path} is ${value === undefined ? 'undefined' : `a ${typeof value}`}`;
  if (ancestors.includes(value)) return `${path} is a circular reference`;
  if (ancestors.length >= 100) return `${path.slice(0, 100)} is nested too deeply`;
  const isList = Array.isArray(value);
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (!isList && prototype && Object.getPrototypeOf(prototype))
    return `${path} is an instance of ${value.constructor.name}`;
  const inside = [...ancestors, value];
  for (const [key, child] of isList ? value.entries() : Object.entries(value)) {
    const fault = isList
      ? notJson(child, `${path}[${key}]`, inside)
      : child !== undefined && notJson(child, childPath(path, String(key)), inside);
    if (fault) return fault;
  }
  return undefined;
}

/** Why a value cannot be recorded, if it cannot. `undefined` can. `what` is its name, such as `result`. */
export function whyNotRecordable(value: unknown, what: string): string | undefined {
  if (value === undefined) return undefined;
  const fault = notJson(value, what, []);
  if (fault) return `${fault}, which JSON cannot hold`;
  const size = Buffer.byteLength(JSON.stringify(value));
  return size > valueLimit ? `${what} has ${size} bytes, and the limit is ${valueLimit}` : undefined;
}

/** A value as it comes back from the journal. It shares nothing with the original, so neither can change the other. */
export function copyOf<T>(value: T): T {
  return value === undefined ? value : (JSON.parse(JSON.stringify(value)) as T);
}

/** Whether a JSON value has a Secret in it, as the client returns one. */
export function holdsSecret(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (field(value, 'kind') === 'Secret' && !!field(value, 'data')) || Object.values(value).some(holdsSecret);
}
