import { isFields, type Fields } from '../kube/json.js';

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
