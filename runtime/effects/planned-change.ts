import type { PlannedChange } from '../dependents/dependent-run.js';
import { keyOf, type AnyObject } from '../kube/object.js';
import { diffObjects } from '../ownership/object-diff.js';

const podTemplate = /^spec\.template\b/;
const rollingKinds = ['Deployment', 'StatefulSet', 'DaemonSet'];

/** Describes a write for `plan`. With `keepsPods` a recreated object takes over those of the old one. */
export function plannedChange(
  action: PlannedChange['action'],
  dependent: string,
  [before, after]: readonly [AnyObject | undefined, AnyObject],
  keepsPods = false,
): PlannedChange {
  const { kind, metadata } = after;
  // What would be made in place of an object has no defaults yet, so only the fields that it sets can be compared.
  const fields = before ? diffObjects(before, after).filter((x) => action !== 'recreate' || x.after !== undefined) : [];
  const replacesPods = action === 'recreate' && !keepsPods;
  const rolls = rollingKinds.includes(kind) && (replacesPods || fields.some(({ path }) => podTemplate.test(path)));
  const restartsPods =
    rolls || (kind === 'Pod' && (replacesPods || fields.some(({ path }) => path.endsWith('.image'))));
  return { action, dependent, kind, object: keyOf(metadata), fields, restartsPods };
}
