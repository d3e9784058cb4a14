import { ApiError } from '../../client/errors.js';
import { digest } from '../../kube/json.js';
import type { AnyObject } from '../../kube/object.js';
import { describeDrift, findDrift, isRewritten, type DriftedField } from '../../ownership/field-ownership.js';
import { annotations } from '../../ownership/ownership.js';
import type { DependentRun } from '../dependent-run.js';
import type { Manifest } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import type { DryRuns } from './update/dry-runs.js';

/**
 * Tells a foreign edit from a difference that no apply can remove, such as a webhook's. It remembers the latter, so
 * that the object is looked at again only when it or what is desired changes.
 */
export class Drift {
  readonly #objects: OwnedObjects;
  /** By uid, a hash of the differences that are known to stay. */
  readonly #accepted = new Map<string, string>();

  constructor(objects: OwnedObjects) {
    this.#objects = objects;
    objects.cache.onGone((uid) => this.#accepted.delete(uid));
  }

  /** The first field of an object that seems to have drifted, unless all are known to stay. It makes no request. */
  suspect(manifest: Manifest, object: AnyObject): DriftedField | undefined {
    const fields = this.#find(manifest, object);
    return fields.length === 0 || this.#accepted.get(object.metadata.uid) === hashOf(manifest, fields)
      ? undefined
      : fields[0];
  }

  /** The first field of an object read from the server that an apply would put right, or that has an apply refused. */
  async confirm(manifest: Manifest, live: AnyObject, dryRuns: DryRuns): Promise<DriftedField | undefined> {
    const fields = this.#find(manifest, live).filter((each) => !isRewritten(live, each));
    if (fields.length === 0) return undefined;
    const applied = await dryRuns.applied();
    const staying = new Set(applied instanceof ApiError ? [] : describeDrift(this.#find(manifest, applied)));
    return fields[describeDrift(fields).findIndex((text) => !staying.has(text))];
  }

  /** Takes an object as the best that the manifest can make of it, and says so if it still differs. */
  accept({ effects }: DependentRun, manifest: Manifest, object: AnyObject): void {
    const fields = this.#find(manifest, object);
    const { uid } = object.metadata;
    effects.remember(() =>
      fields.length > 0 ? this.#accepted.set(uid, hashOf(manifest, fields)) : this.#accepted.delete(uid),
    );
    const rewritten = fields.find(({ owned }) => owned);
    if (!rewritten) return;
    const place = `${rewritten.path} of ${this.#objects.title(object)}`;
    effects.logInfo(`A default or a webhook makes ${place} differ from desired(). It is left so.`);
  }

  #find(manifest: Manifest, object: AnyObject): DriftedField[] {
    return findDrift(manifest, object, this.#objects.ownership.manager);
  }
}

function hashOf(manifest: Manifest, fields: readonly DriftedField[]): string {
  return digest([manifest.metadata.annotations[annotations.hash], ...describeDrift(fields)].join('\n'), 16);
}
