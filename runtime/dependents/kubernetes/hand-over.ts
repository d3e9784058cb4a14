import { TerminalError } from '../../authoring/outcome.js';
import { childPath, leadingKeys } from '../../kube/diff.js';
import { field, isFields, type Fields } from '../../kube/json.js';
import type { AnyObject } from '../../kube/object.js';
import { setAt, valueAt, type FieldSet } from '../../ownership/field-set.js';

/** A field that belongs to someone else once its object exists. */
export interface HandedOver {
  /** Its place in `managedFields`. */
  readonly steps: readonly string[];
  /** What `desired()` gave for a new object. */
  readonly initial: unknown;
}

/** A copy of a value with one place set, or removed. */
function withValue(target: unknown, [step, ...rest]: readonly string[], value: unknown): unknown {
  if (step === undefined) return value;
  if (!isFields(target) && value === undefined) return target;
  const key = step.slice(2);
  return { ...(target as Fields | undefined), [key]: withValue(field(target, key), rest, value) };
}

/** Splits what `desired()` returned into what stays ours and the fields at the paths that `handOver()` returned. */
export function splitHandedOver(desired: Fields, paths: unknown): { kept: Fields; handedOver: HandedOver[] } {
  if (!Array.isArray(paths))
    throw new TerminalError('handOver() must return a list of paths, such as ["spec.replicas"]');
  const handedOver = paths.map((path: unknown) => {
    const keys = typeof path === 'string' ? leadingKeys(path) : [];
    const inContent = keys[0] !== 'metadata' || (keys.length === 3 && ['labels', 'annotations'].includes(keys[1]!));
    if (keys.length === 0 || keys.reduce(childPath, '') !== path || !inContent) {
      throw new TerminalError(
        `handOver() returned ${JSON.stringify(path)}. Write a path such as spec.replicas or data["tls.crt"], outside any list`,
      );
    }
    const steps = keys.map((key) => `f:${key}`);
    return { steps, initial: valueAt(desired, steps) };
  });
  return {
    kept: handedOver.reduce((rest, { steps }) => withValue(rest, steps, undefined) as Fields, desired),
    handedOver,
  };
}

/** A manifest for a new object: with the values that its predecessor had, or else the initial ones. */
export function withInitialValues<T extends Fields>(
  manifest: T,
  fields: readonly HandedOver[],
  predecessor?: AnyObject,
): T {
  return fields.reduce(
    (all, { steps, initial }) => withValue(all, steps, valueAt(predecessor, steps) ?? initial) as T,
    manifest,
  );
}

/** A manifest for an update. Until someone else has set a field it is ours, and an apply that left it out would reset it. */
export function withPresentValues<T extends Fields>(
  manifest: T,
  fields: readonly HandedOver[],
  object: AnyObject,
  ours: FieldSet,
): T {
  return fields.reduce(
    (all, { steps }) => (setAt(ours, steps) ? (withValue(all, steps, valueAt(object, steps)) as T) : all),
    manifest,
  );
}
