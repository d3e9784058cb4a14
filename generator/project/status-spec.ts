import { fitCondition, fits } from '../../runtime/topology/condition-bounds.js';
import type { Defaults, StatusSpec, TextBounds } from '../../runtime/topology/topology.js';
import { elementOf, propertyOf, type Schema } from '../input/crd.js';
import type { ResolvedKind } from './project.js';

const standard = ['reason', 'message', 'lastTransitionTime', 'observedGeneration'];

/** Built-in kinds with `status.conditions` that a controller may add to, by the fields that these have. */
const builtinConditions: Record<string, string[]> = {
  Service: standard,
  PodDisruptionBudget: standard,
  ...Object.fromEntries(
    [
      'Pod',
      'Node',
      'Namespace',
      'PersistentVolumeClaim',
      'Deployment',
      'StatefulSet',
      'DaemonSet',
      'ReplicaSet',
      'Job',
    ].map((kind) => [kind, standard.slice(0, 3)]),
  ),
};

function defaultsOf(schema: Schema | undefined): Defaults | undefined {
  if (!schema) return undefined;
  const properties = Object.entries(schema.properties ?? {}).flatMap(([key, child]) => {
    const defaults = defaultsOf(child);
    return defaults ? [[key, defaults] as const] : [];
  });
  const each = defaultsOf(elementOf(schema));
  if (schema.default === undefined && !schema.nullable && properties.length === 0 && !each) return undefined;
  return {
    default: schema.default,
    nullable: schema.nullable || undefined,
    properties: properties.length > 0 ? Object.fromEntries(properties) : undefined,
    each,
  };
}

function isOpen(schema: Schema | undefined, key: string): boolean {
  return !!schema?.['x-kubernetes-preserve-unknown-fields'] && !propertyOf(schema, key);
}

/** The standard fields that a condition has room for, or nothing if the runtime cannot write one that fits. */
function conditionFieldsOf(status: Schema | undefined): string[] | undefined {
  const item = propertyOf(status, 'conditions')?.items;
  if (isOpen(status, 'conditions')) return standard;
  const has = (key: string): boolean =>
    isOpen(item, key) || propertyOf(item, key)?.type === (key === 'observedGeneration' ? 'integer' : 'string');
  const known = ['type', 'status', ...standard];
  const fillable =
    item?.required?.every((key) => (known.includes(key) && has(key)) || propertyOf(item, key)?.default !== undefined) ??
    true;
  return has('type') && has('status') && fillable ? standard.filter(has) : undefined;
}

function boundsOf(item: Schema | undefined, key: string): TextBounds | undefined {
  const { minLength, maxLength, pattern, enum: values, format } = propertyOf(item, key) ?? {};
  const bounds = { minLength, maxLength, pattern, enum: values, format: format === 'date' ? format : undefined };
  const required = item?.required?.includes(key) || undefined;
  return Object.values(bounds).some((x) => x !== undefined) ? { required, ...bounds } : undefined;
}

/** All that the runtime puts in these fields of a condition. Bounds that allow them all are left out. */
const usualValues: Record<string, string[] | undefined> = {
  type: ['Ready', 'Stalled', 'Paused'],
  status: ['True', 'False'],
};

/** The bounds within which the runtime has to word a condition. */
function conditionBoundsOf(item: Schema | undefined): StatusSpec['conditionBounds'] {
  const entries = ['type', 'status', 'reason', 'message', 'lastTransitionTime'].flatMap((key) => {
    const bounds = boundsOf(item, key);
    const usual = usualValues[key]?.every((x) => fits(x, bounds));
    return bounds && !usual ? [[key, bounds] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Whether the runtime can word its `Ready` so that the schema accepts it. Its reasons are no closed set. */
function allowsReady(item: Schema | undefined): boolean {
  const samples = [
    { status: 'True', reason: 'Reconciled', message: '' },
    { status: 'False', reason: 'ReconcileFailed', message: 'it: failed' },
  ].map((x) =>
    fitCondition({ type: 'Ready', ...x, lastTransitionTime: '2020-01-01T00:00:00Z' }, conditionBoundsOf(item)),
  );
  const fields = samples.flatMap((sample) => Object.entries(sample));
  return (
    !propertyOf(item, 'reason')?.enum &&
    fields.every(([key, text]) => typeof text !== 'string' || fits(text, boundsOf(item, key)))
  );
}

/** What a kind's schema lets the runtime write to its status. `reports` says whether this controller is the one to. */
export function statusSpecOf(kind: ResolvedKind, reports: boolean): StatusSpec | undefined {
  const root = kind.version?.schema;
  const status =
    kind.statusSubresource && isOpen(root, 'status')
      ? root && { 'x-kubernetes-preserve-unknown-fields': true }
      : propertyOf(root, 'status');
  const item = propertyOf(status, 'conditions')?.items;
  let conditionFields = root ? conditionFieldsOf(status) : builtinConditions[kind.kind];
  // Without the subresource each status write raises the generation, which could then never be caught up with.
  if (!kind.statusSubresource && item?.required?.includes('observedGeneration')) conditionFields = undefined;
  if (!kind.statusSubresource) conditionFields = conditionFields?.filter((key) => key !== 'observedGeneration');
  const hasGeneration =
    propertyOf(status, 'observedGeneration')?.type === 'integer' || isOpen(status, 'observedGeneration');
  const required = status?.required?.filter((key) => propertyOf(status, key)?.default === undefined);
  const defaults = defaultsOf(status && { ...status, default: undefined, nullable: undefined });
  const spec: StatusSpec = {
    observedGeneration: (reports && !!kind.statusSubresource && hasGeneration) || undefined,
    ready: (reports && !!conditionFields && allowsReady(item)) || undefined,
    conditionFields,
    conditionBounds: conditionFields && conditionBoundsOf(item),
    maxConditions: conditionFields && propertyOf(status, 'conditions')?.maxItems,
    required: required?.length ? required : undefined,
    defaults,
  };
  return Object.values(spec).some(Boolean) ? spec : undefined;
}
