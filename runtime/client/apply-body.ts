import { isFields } from '../kube/json.js';

/** What YAML 1.1 takes for a line break or a byte order mark, or forbids, although JSON lets it stand in a string. */
const unprintable = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** An escaped backslash, or half of a surrogate pair: `JSON.stringify` escapes a half only when it stands alone. */
const loneSurrogate = /\\\\|\\ud[89a-f]../g;

/** YAML looks 1,024 characters ahead for the colon after a key. An escape is up to six characters long. */
const longestPlainKey = 160;

function escape(character: string): string {
  const code = character.charCodeAt(0);
  return `\\${code < 0x100 ? 'x' : 'u'}${code.toString(16)}`;
}

function hasLongKey(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasLongKey);
  if (isFields(value)) for (const key in value) if (key.length > longestPlainKey || hasLongKey(value[key])) return true;
  return false;
}

/** Like `JSON.stringify` on a parsed value, but announces each key with `?`, after which it may have any length. */
function withExplicitKeys(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(withExplicitKeys).join(',')}]`;
  const entries = Object.entries(value).map(([key, item]) => `? ${JSON.stringify(key)}: ${withExplicitKeys(item)}`);
  return `{${entries.join(',')}}`;
}

/**
 * The body of a server-side apply. The server reads it as YAML 1.1, which most JSON is, but not all: it would store
 * U+0085 as a space, and refuse DEL or a long key. This text means to it what the JSON means in any other write.
 */
export function applyBody(object: unknown): string {
  const json = JSON.stringify(object);
  return (hasLongKey(object) ? withExplicitKeys(JSON.parse(json)) : json)
    .replace(loneSurrogate, (match) => (match.length === 2 ? match : '\ufffd'))
    .replace(unprintable, escape);
}
