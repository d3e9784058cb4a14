import { digest } from './json.js';
import type { AnyKind } from './kind.js';

const label = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

/** Kinds whose names are DNS labels, by the longest name that works. Some lend theirs to Pod names and labels. */
const labelKinds: ReadonlyMap<string, number> = new Map([
  ['v1/Service', 63],
  ['v1/Namespace', 63],
  ['batch/v1/Job', 63],
  ['batch/v1/CronJob', 52],
  ['apps/v1/StatefulSet', 52],
]);

/** `HTTPRoute` as `http-route`. */
export function kebabCase(text: string): string {
  return text
    .replace(/([a-z0-9])([A-Z])/g, '$1-$2')
    .replace(/([A-Z])([A-Z][a-z])/g, '$1-$2')
    .toLowerCase();
}

function hashed(text: string, limit: number, startWithLetter: boolean): string {
  let stem = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '');
  if (stem === '' || (startWithLetter && /^\d/.test(stem))) stem = `x${stem}`;
  return `${stem.slice(0, limit - 9).replace(/-$/, '')}-${digest(text, 8)}`;
}

/** The text itself if it is a DNS label, and otherwise a label that ends in its hash. */
export function safeLabel(text: string, limit = 63): string {
  return text.length <= limit && label.test(text) ? text : hashed(text, limit, false);
}

/** The text itself if an object of this kind may have it as a name, and otherwise a name that ends in its hash. */
export function safeName(text: string, kind: AnyKind): string {
  const limit = labelKinds.get(`${kind.apiVersion}/${kind.kind}`);
  if (limit === undefined) {
    return text.length <= 253 && text.split('.').every((part) => label.test(part)) ? text : hashed(text, 253, false);
  }
  return kind.kind === 'Service' && !/^[a-z]/.test(text) ? hashed(text, limit, true) : safeLabel(text, limit);
}
