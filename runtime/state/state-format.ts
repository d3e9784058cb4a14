import { ConfigMap, Secret } from '../kinds/index.js';
import { isFields, type Fields } from '../kube/json.js';
import { describe, isSecret, type AnyKind } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';

/** What a state object holds. */
export interface StateContent {
  /** The author's document, as JSON. */
  document: string | undefined;
  /** The runtime's records, by dependent and then by key. */
  readonly records: Map<string, Map<string, object>>;
}

const documentKey = 'state.json';
const recordsKey = 'records.json';

/** The kind of a state object. */
export function stateKindOf(object: AnyObject): AnyKind {
  return isSecret(object) ? Secret : ConfigMap;
}

/** Parses a text from a state object. The parser's own message would quote it. */
export function parseState(text: string, object: AnyObject): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${describe(object, object.metadata)} does not hold valid JSON. Repair it by hand.`);
  }
}

/** The content of a state object. Without one it is empty. */
export function readState(object: AnyObject | undefined): StateContent {
  if (!object) return { document: undefined, records: new Map() };
  const read = (key: string): string | undefined => {
    const text = (object.data as Record<string, string> | undefined)?.[key];
    return text && isSecret(object) ? Buffer.from(text, 'base64').toString() : text;
  };
  const all = parseState(read(recordsKey) ?? '{}', object);
  const isMapOf = (value: unknown, test: (inner: unknown) => boolean): boolean =>
    isFields(value) && Object.values(value).every(test);
  if (!isMapOf(all, (byKey) => isMapOf(byKey, isFields)))
    throw new Error(
      `${recordsKey} of ${describe(object, object.metadata)} is not a map of maps of records. Repair it by hand.`,
    );
  const records = Object.entries(all as Record<string, Record<string, Fields>>);
  return {
    document: read(documentKey),
    records: new Map(records.map(([name, byKey]) => [name, new Map(Object.entries(byKey))])),
  };
}

/** The `data` of a state object of some kind. */
export function stateData({ document, records }: StateContent, kind: AnyKind): Record<string, string> {
  const filled = [...records].filter(([, x]) => x.size > 0).map(([name, x]) => [name, Object.fromEntries(x)] as const);
  const texts = { [documentKey]: document, [recordsKey]: JSON.stringify(Object.fromEntries(filled)) };
  const encoding = isSecret(kind) ? 'base64' : 'utf8';
  return Object.fromEntries(
    Object.entries(texts).flatMap(([key, text]) =>
      text === undefined ? [] : [[key, Buffer.from(text).toString(encoding)]],
    ),
  );
}

/** Whether there is neither a document nor a record. */
export function isEmptyState({ document, records }: StateContent): boolean {
  return document === undefined && [...records.values()].every(({ size }) => size === 0);
}

/** Whether any record is of an external resource. */
export function recordsExternals({ records }: StateContent): boolean {
  return [...records.values()].some((byKey) => [...byKey.values()].some((record) => 'idempotencyKey' in record));
}
