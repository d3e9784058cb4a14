import { childPath } from '../api/diff.js';
import { canonical, field, isEmpty, isFields, type Fields } from '../api/json.js';
import type { AnyObject } from '../api/object.js';

/** A desired field that our `managedFields` entry has lost. */
export interface Gap {
  /** For people, such as `spec.replicas`. */
  readonly path: string;
  /** The same place in `fieldsV1`. */
  readonly steps: readonly string[];
}

type Step = readonly [label: string | number, step: string];

/** Whether `live` has every value of `desired`. Quantities are skipped, since the server rewrites them. */
function contains(live: unknown, desired: unknown): boolean {
  if (isFields(desired)) {
    return Object.entries(desired).every(
      ([key, x]) => x === undefined || key === 'divisor' || contains(field(live, key), x),
    );
  }
  if (live === undefined) return isEmpty(desired);
  if (!Array.isArray(desired)) return live === desired;
  return Array.isArray(live) && live.length === desired.length && desired.every((x, i) => contains(live[i], x));
}

function walkList(desired: readonly unknown[], owned: Fields, live: unknown): Step[] | undefined {
  const steps = new Map(
    Object.keys(owned).flatMap((step) => (step === '.' ? [] : [[canonical(JSON.parse(step.slice(2))), step] as const])),
  );
  const sample = [...steps.values()][0];
  if (sample === undefined) return undefined;
  const names = sample.startsWith('k:') ? Object.keys(JSON.parse(sample.slice(2)) as Fields) : undefined;
  const idOf = (item: unknown): string =>
    canonical(names ? Object.fromEntries(names.map((name) => [name, field(item, name)])) : item);
  const liveItems = new Map((Array.isArray(live) ? live : []).map((item) => [idOf(item), item as unknown]));
  const ids = desired.map(idOf);
  const unclaimed = new Set(steps.keys());
  for (const id of ids) unclaimed.delete(id);
  for (const [i, item] of desired.entries()) {
    // An item that leaves a key to its default, such as a port's protocol, takes a key that no other item spells out.
    const fits = (other: string): boolean => !!names && contains(JSON.parse(other), JSON.parse(ids[i]!));
    const id = steps.has(ids[i]!) ? ids[i]! : [...unclaimed].find(fits);
    if (id === undefined) return [[i, `${names ? 'k' : 'v'}:${ids[i]}`]];
    unclaimed.delete(id);
    const gap = names && walkFields(item as Fields, owned[steps.get(id)!] as Fields, liveItems.get(id));
    if (gap) return [[i, steps.get(id)!], ...gap];
  }
  return undefined;
}

function walkFields(desired: Fields, owned: Fields, live: unknown): Step[] | undefined {
  for (const [key, value] of Object.entries(desired)) {
    if (value === undefined) continue;
    const gap = walk(value, owned[`f:${key}`] as Fields | undefined, field(live, key));
    if (gap) return [[key, `f:${key}`], ...gap];
  }
  return undefined;
}

function walk(desired: unknown, owned: Fields | undefined, live: unknown): Step[] | undefined {
  if (typeof desired !== 'object') return owned ? undefined : [];
  // The entry never lists an empty keyed list, so an explicit empty is also satisfied by an empty stored value.
  if (isEmpty(desired)) return owned || isEmpty(live) ? undefined : [];
  if (Array.isArray(desired)) return owned ? walkList(desired, owned, live) : [];
  // A leaf is an atomic object that we own, or a map all of whose keys were taken from us. The value tells which.
  if (owned && isEmpty(owned) && contains(live, desired)) return undefined;
  return walkFields(desired as Fields, owned ?? {}, live);
}

/**
 * The first desired field that `manager` no longer owns. Whoever edits or removes a field takes it out of our entry,
 * so no gap means no drift, whatever defaults, quantities and webhooks have made of the values.
 */
export function findGap(desired: Fields, live: AnyObject, manager: string): Gap | undefined {
  const entry = live.metadata.managedFields?.find(
    (x) => x.manager === manager && x.operation === 'Apply' && !x.subresource,
  );
  const { labels, annotations, finalizers } = desired.metadata as Fields;
  const tracked = { ...desired, apiVersion: undefined, kind: undefined, metadata: { labels, annotations, finalizers } };
  const gap = walkFields(tracked, (entry?.fieldsV1 ?? {}) as Fields, live);
  if (!gap) return undefined;
  const path = gap.reduce(
    (text, [label]) => (typeof label === 'number' ? `${text}[${label}]` : childPath(text, label)),
    '',
  );
  return { path, steps: gap.map(([, step]) => step) };
}

/** The manager that owns a place in an object read from the server, or else the last one to have written to it. */
export function rivalAt(
  object: AnyObject,
  steps: readonly string[],
  isOurs: (manager: string) => boolean,
): string | undefined {
  const others = (object.metadata.managedFields ?? [])
    .filter(({ manager = '' }) => !isOurs(manager))
    .sort((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  return (others.find(({ fieldsV1 }) => steps.reduce<unknown>(field, fieldsV1)) ?? others[0])?.manager;
}
