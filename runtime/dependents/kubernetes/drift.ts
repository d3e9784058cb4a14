import { ApiError } from '../../client/errors.js';
import { digest } from '../../kube/json.js';
import type { AnyObject } from '../../kube/object.js';
import { describeDrift, findDrift, isRewritten, type DriftedField } from '../../ownership/field-ownership.js';
import { annotations } from '../../ownership/ownership.js';
import type { Manifest } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import type { DryRuns } from './update/dry-runs.js';

/**
 * Tells a foreign edit from a difference that no apply can remove, such as a webhook's. It remembers the latter, so
 * that the object is looked at again only when it or what is desired changes.
 */
export class Drift {
  readonly #manager: string;
  /** By uid, a hash of the gaps that are known to stay. */
  readonly #accepted = new Map<string, string>();

  constructor({ cache, ownership }: OwnedObjects) {
    this.#manager = ownership.manager;
    cache.onChange(({ before, after }) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.#accepted.delete(before.metadata.uid);
    });
  }

  /** The first gap in an object, unless all are known to stay. It makes no request. */
  suspect(manifest: Manifest, object: AnyObject): DriftedField | undefined {
    const driftedFields = findDrift(manifest, object, this.#manager);
    return driftedFields.length === 0 || this.#accepted.get(object.metadata.uid) === hashOf(manifest, driftedFields)
      ? undefined
      : driftedFields[0];
  }

  /** The first gap in an object read from the server that an apply would close, or that keeps one from being accepted. */
  async confirm(manifest: Manifest, live: AnyObject, dryRuns: DryRuns): Promise<DriftedField | undefined> {
    const driftedFields = findDrift(manifest, live, this.#manager).filter((drifted) => !isRewritten(live, drifted));
    if (driftedFields.length === 0) return undefined;
    const applied = await dryRuns.applied();
    const staying = new Set(
      applied instanceof ApiError ? [] : describeDrift(findDrift(manifest, applied, this.#manager)),
    );
    return driftedFields[describeDrift(driftedFields).findIndex((text) => !staying.has(text))];
  }

  /** Takes an object as the best that the manifest can make of it. Returns the gaps that it still has. */
  accept(manifest: Manifest, object: AnyObject): DriftedField[] {
    const driftedFields = findDrift(manifest, object, this.#manager);
    if (driftedFields.length > 0) this.#accepted.set(object.metadata.uid, hashOf(manifest, driftedFields));
    else this.#accepted.delete(object.metadata.uid);
    return driftedFields;
  }
}

function hashOf(manifest: Manifest, driftedFields: readonly DriftedField[]): string {
  return digest([manifest.metadata.annotations[annotations.hash], ...describeDrift(driftedFields)].join('\n'), 16);
}
