import { childPath, diffValues, type FieldChange } from '../kube/diff.js';
import { isSecret } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';
import { annotations } from './ownership.js';

/** What stands in a diff for a value of a Secret. */
export const hiddenValue = '(hidden)';

const serverBookkeeping = /^metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields)/;
const hashPath = childPath('metadata.annotations', annotations.hash);
const secretValues =
  /^(data|stringData|metadata\.annotations\["kubectl\.kubernetes\.io\/last-applied-configuration"\])/;

/** Lists how an object changed, without the server's bookkeeping or ours, and with the values of a Secret hidden. */
export function diffObjects(before: AnyObject | undefined, after: AnyObject | undefined): FieldChange[] {
  const sample = after ?? before;
  const hide = (value: unknown): unknown => (value === undefined ? undefined : hiddenValue);
  return diffValues(before, after)
    .filter(({ path }) => !serverBookkeeping.test(path) && path !== hashPath)
    .map((change) =>
      sample && isSecret(sample) && secretValues.test(change.path)
        ? { path: change.path, before: hide(change.before), after: hide(change.after) }
        : change,
    );
}
