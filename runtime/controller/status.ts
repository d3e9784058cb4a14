import { field, isEmpty, isFields, jsonEqual, type Fields } from '../api/json.js';
import type { AnyObject } from '../api/object.js';
import type { Condition } from '../model/reconciler.js';
import type { Defaults, StatusSpec } from '../model/topology.js';

/** What one reconcile has to say about its primary. */
export interface Report {
  /** The primary as the reconcile saw it. */
  readonly seen: AnyObject;
  readonly status?: Fields | undefined;
  readonly conditions?: readonly Condition[] | undefined;
  /** The runtime's own verdict. */
  readonly ready: Condition;
  /** Whether `status` and `conditions` are all that the author wants, so that what they leave out is removed. */
  readonly complete: boolean;
}

const messageLimit = 2000;

function withDefaults(value: unknown, schema: Defaults | undefined): unknown {
  if (!schema) return value;
  if (value === undefined) value = schema.default;
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, schema.each));
  if (!isFields(value)) return value;
  const keys = new Set([...Object.keys(value), ...Object.keys(schema.properties ?? {})]);
  const entries = [...keys].map((key) => {
    const child = (field(schema.properties, key) as Defaults | undefined) ?? schema.each;
    return [key, withDefaults(field(value, key), child)] as const;
  });
  return Object.fromEntries(entries.filter(([key, x]) => x !== undefined || Object.hasOwn(value, key)));
}

/** The merge patch from `live` to `wanted`. Of the fields that `wanted` leaves out, it removes those in `owned`. */
function difference(live: Fields, wanted: Fields, owned: readonly unknown[] | 'all'): Fields {
  const entries = [...new Set([...Object.keys(live), ...Object.keys(wanted)])].flatMap((key): [string, unknown][] => {
    const have = field(live, key);
    const want = field(wanted, key);
    const ours = owned === 'all' ? [{}] : owned.flatMap((fields) => field(fields, `f:${key}`) ?? []);
    if (want === undefined || want === null) {
      return have !== undefined && (Object.hasOwn(wanted, key) || ours.length > 0) ? [[key, null]] : [];
    }
    if (!isFields(have) || !isFields(want)) return jsonEqual(have, want) ? [] : [[key, want]];
    const inner = difference(have, want, ours.some(isEmpty) ? 'all' : ours);
    return isEmpty(inner) ? [] : [[key, inner]];
  });
  return Object.fromEntries(entries);
}

function mergeConditions(
  live: readonly Fields[],
  report: Report,
  spec: StatusSpec,
  owned: readonly unknown[],
  now: Date,
): Fields[] {
  const before = (field(report.seen.status, 'conditions') ?? []) as Fields[];
  // A status that was spread from the primary carries its old conditions, which say nothing new.
  const inStatus = ((report.status?.conditions ?? []) as Fields[]).filter(
    (x) => !before.some((old) => jsonEqual(x, old)),
  );
  const wanted = new Map(
    [...(spec.ready ? [report.ready] : []), ...inStatus, ...(report.conditions ?? [])].map((x) => [x.type, x]),
  );
  const isOurs = (type: unknown): boolean =>
    owned.some((x) => field(field(x, 'f:conditions'), `k:${JSON.stringify({ type })}`));
  const dropped = ({ type }: Fields): boolean =>
    report.complete && !!report.conditions && !wanted.has(type) && isOurs(type);
  const merged = new Map(live.filter((x) => !dropped(x)).map((x) => [x.type, x]));
  for (const [type, condition] of wanted) {
    const old = merged.get(type);
    const full: Fields = {
      ...condition,
      message:
        ((condition.message as string | undefined) ?? '').slice(0, messageLimit).toWellFormed() ||
        (old && !('message' in old) ? undefined : ''),
      observedGeneration: report.seen.metadata.generation,
      lastTransitionTime:
        (old?.status === condition.status && old?.lastTransitionTime) || now.toISOString().replace(/\.\d+Z$/, 'Z'),
    };
    const managed = ['reason', 'message', 'observedGeneration', 'lastTransitionTime'];
    const kept = Object.entries(full).filter(([key]) => !managed.includes(key) || spec.conditionFields!.includes(key));
    merged.set(type, withDefaults(Object.fromEntries(kept), spec.defaults?.properties?.conditions?.each) as Fields);
  }
  return [...merged.values()];
}

/**
 * The merge patch that puts a report into an object's status, or nothing if it is there already. Fields and conditions
 * that other field managers wrote stay.
 */
export function statusPatch(
  object: AnyObject,
  report: Report,
  spec: StatusSpec,
  managers: readonly string[],
  now: Date,
): Fields | undefined {
  const live = (object.status ?? {}) as Fields;
  const owned = (object.metadata.managedFields ?? [])
    .filter(({ manager = '' }) => managers.includes(manager))
    .flatMap(({ fieldsV1 }) => field(fieldsV1, 'f:status') ?? []);
  if (report.conditions?.length && !spec.conditionFields) {
    throw new Error(`The result has conditions, but the schema of ${object.kind} has no standard status.conditions`);
  }
  const complete = report.complete && report.status !== undefined;
  const given = JSON.parse(JSON.stringify(report.status ?? {})) as Fields;
  for (const [key, value] of Object.entries(report.status ?? {})) if (value === undefined) given[key] = undefined;
  const wanted = (complete ? withDefaults(given, spec.defaults) : given) as Fields;
  if (spec.observedGeneration) wanted.observedGeneration = report.seen.metadata.generation;
  if (spec.conditionFields) {
    const conditions = mergeConditions((live.conditions ?? []) as Fields[], report, spec, owned, now);
    wanted.conditions = conditions.length > 0 || live.conditions ? conditions : undefined;
  }
  const patch = difference(live, wanted, complete ? owned : []);
  // The server would refuse the runtime's fields until the author has supplied those that the schema requires.
  const incomplete = !report.status && spec.required?.some((key) => (patch[key] ?? live[key]) === undefined);
  return isEmpty(patch) || incomplete ? undefined : patch;
}
