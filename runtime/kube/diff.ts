import { field, isFields, jsonEqual } from './json.js';

/** One field that differs. A side is missing where the field is. */
export interface FieldChange {
  readonly path: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

/** Extends a path such as `spec.ports[0]` by a key. */
export function childPath(path: string, key: string): string {
  return /^[A-Za-z_][\w-]*$/.test(key) ? `${path}${path && '.'}${key}` : `${path}[${JSON.stringify(key)}]`;
}

/** Extends a JSON pointer such as `/spec/ports/0` by a key. */
export function childPointer(pointer: string, key: string): string {
  return `${pointer}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/** The keys with which a path begins, up to its first list. */
export function leadingKeys(path: string): string[] {
  const steps = path.matchAll(/\.?([\w-]+)|\[("(?:[^"\\]|\\.)*")\]/gy);
  return [...steps].map(([, plain, quoted]) => plain ?? (JSON.parse(quoted!) as string));
}

/** Lists the leaves at which two JSON values differ. */
export function diffValues(before: unknown, after: unknown, path = ''): FieldChange[] {
  if (jsonEqual(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, i) => diffValues(before[i], after[i], `${path}[${i}]`)).flat();
  }
  const keys = new Set([before, after].flatMap((side) => (isFields(side) ? Object.keys(side) : [])));
  if (keys.size === 0 || ![before, after].every((side) => side === undefined || isFields(side))) {
    return [{ path, before, after }];
  }
  return [...keys].flatMap((key) => diffValues(field(before, key), field(after, key), childPath(path, key)));
}
