import { isFields, type Fields } from '../api/json.js';

/** Moves a Secret's `stringData` into `data`. The server would keep a key that is later dropped from `stringData`. */
export function encodeStringData<T extends Fields>(secret: T): T {
  if (!isFields(secret.stringData)) return secret;
  const { stringData, ...rest } = secret;
  const encoded = Object.entries(stringData).flatMap(([key, value]) => {
    if (value === undefined) return [];
    if (typeof value !== 'string') throw new Error(`The Secret's stringData[${JSON.stringify(key)}] is not a string`);
    return [[key, Buffer.from(value).toString('base64')] as const];
  });
  return { ...rest, data: { ...(secret.data as Fields | undefined), ...Object.fromEntries(encoded) } } as unknown as T;
}

function leaves(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(leaves);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}

/** Hides the values of a Secret, or of a patch to one, in what the server or a webhook says about it. */
export function redactSecret(text: string, body: unknown): string {
  const parts = Array.isArray(body)
    ? (body as Fields[]).map((x) => x.value)
    : [(body as Fields).data, (body as Fields).stringData];
  const values = leaves(parts).flatMap((value) => [value, Buffer.from(value, 'base64').toString()]);
  // The server quotes a whole patched Secret that it cannot decode, with values that this request never held.
  const unquoted = text.replace(/Invalid value: "(?:[^"\\]|\\.)*"/g, 'Invalid value: (hidden)');
  return values
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .filter((value) => value.length > 2)
    .sort((a, b) => b.length - a.length)
    .reduce((result, value) => result.replaceAll(value, '(hidden)'), unquoted);
}
