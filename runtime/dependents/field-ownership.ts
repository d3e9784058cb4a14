import { childPath } from '../api/diff.js';
import { canonical, field, isEmpty, isFields, type Fields } from '../api/json.js';
import type { AnyObject } from '../api/object.js';

/** A desired field that our `managedFields` entry has lost. */
export interface Gap {
  /** For people, such as `spec.replicas`. */
  readonly path: string;
  /** The same place in `fieldsV1`. */
  readonly steps: readonly string[];
  /** Whether the desired value is empty. Then the gap is drift only if `isTaken` says so. */
  readonly empty: boolean;
}

/** A place in an object, as a chain that costs nothing until it is needed. */
interface Place {
  readonly parent: Place | undefined;
  readonly label: string | number;
  readonly step: string;
}

function gapAt(place: Place | undefined, empty: boolean): Gap {
  if (!place) return { path: '', steps: [], empty };
  const { path, steps } = gapAt(place.parent, empty);
  const { label, step } = place;
  return {
    path: typeof label === 'number' ? `${path}[${label}]` : childPath(path, label),
    steps: [...steps, step],
    empty,
  };
}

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

function walkList(desired: readonly unknown[], owned: Fields, live: unknown, parent: Place, gaps: Gap[]): void {
  const steps = new Map(
    Object.keys(owned).flatMap((step) => (step === '.' ? [] : [[canonical(JSON.parse(step.slice(2))), step] as const])),
  );
  const sample = [...steps.values()][0];
  if (sample === undefined) return;
  const names = sample.startsWith('k:') ? Object.keys(JSON.parse(sample.slice(2)) as Fields) : undefined;
  const idOf = (item: unknown): string =>
    canonical(names ? Object.fromEntries(names.map((name) => [name, field(item, name)])) : item);
  const liveItems = new Map((Array.isArray(live) ? live : []).map((item) => [idOf(item), item as unknown]));
  const ids = desired.map(idOf);
  const unclaimed = new Set(steps.keys());
  for (const id of ids) unclaimed.delete(id);
  for (const [label, item] of desired.entries()) {
    // An item that leaves a key to its default, such as a port's protocol, takes a key that no other item spells out.
    const fits = (other: string): boolean => !!names && contains(JSON.parse(other), JSON.parse(ids[label]!));
    const id = steps.has(ids[label]!) ? ids[label]! : [...unclaimed].find(fits);
    if (id === undefined) {
      gaps.push(gapAt({ parent, label, step: `${names ? 'k' : 'v'}:${ids[label]}` }, false));
      continue;
    }
    unclaimed.delete(id);
    const step = steps.get(id)!;
    if (names) walkFields(item as Fields, owned[step] as Fields, liveItems.get(id), { parent, label, step }, gaps);
  }
}

function walkFields(desired: Fields, owned: Fields, live: unknown, parent: Place | undefined, gaps: Gap[]): void {
  for (const [label, value] of Object.entries(desired)) {
    const step = `f:${label}`;
    if (value !== undefined)
      walk(value, owned[step] as Fields | undefined, field(live, label), { parent, label, step }, gaps);
  }
}

function walk(desired: unknown, owned: Fields | undefined, live: unknown, place: Place, gaps: Gap[]): void {
  if (typeof desired === 'object' && isEmpty(desired)) {
    // The entry never lists an empty keyed list, so an explicit empty is also satisfied by an empty stored value.
    if (!owned && !isEmpty(live)) gaps.push(gapAt(place, true));
  } else if (isFields(desired)) {
    // A leaf is an atomic object that we own, or a map all of whose keys were taken from us. The value tells which.
    if (!(owned && isEmpty(owned) && contains(live, desired))) walkFields(desired, owned ?? {}, live, place, gaps);
  } else if (!owned) gaps.push(gapAt(place, false));
  else if (Array.isArray(desired)) walkList(desired, owned, live, place, gaps);
}

/**
 * The desired fields that `manager` no longer owns. Whoever edits or removes a field takes it out of our entry, so no
 * gap means no drift, whatever defaults, quantities and webhooks have made of the values.
 */
export function findGaps(desired: Fields, live: AnyObject, manager: string): Gap[] {
  const entry = live.metadata.managedFields?.find(
    (x) => x.manager === manager && x.operation === 'Apply' && !x.subresource,
  );
  const { labels, annotations, finalizers } = desired.metadata as Fields;
  const tracked = { ...desired, apiVersion: undefined, kind: undefined, metadata: { labels, annotations, finalizers } };
  const gaps: Gap[] = [];
  walkFields(tracked, (entry?.fieldsV1 ?? {}) as Fields, live, undefined, gaps);
  return gaps;
}

/**
 * Whether, in an object read from the server, someone owns the whole value at a gap. Items that others have added to
 * a keyed list are theirs, and no apply of an empty list would remove them.
 */
export function isTaken({ metadata }: AnyObject, { steps }: Gap): boolean {
  return !!metadata.managedFields?.some(({ fieldsV1 }) => {
    const owned = steps.reduce<unknown>(field, fieldsV1);
    return owned !== undefined && isEmpty(owned);
  });
}

/** The manager that owns a place in an object read from the server, or else the last one to have written to it. */
export function rivalAt(object: AnyObject, steps: readonly string[], ignored: readonly string[]): string | undefined {
  const others = (object.metadata.managedFields ?? [])
    .filter(({ manager = '' }) => !ignored.includes(manager))
    .sort((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  return (others.find(({ fieldsV1 }) => steps.reduce<unknown>(field, fieldsV1)) ?? others[0])?.manager;
}
