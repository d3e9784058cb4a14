import { ApiError } from '../../client/errors.js';
import { digest } from '../../kube/json.js';
import type { AnyObject } from '../../kube/object.js';
import { describeGaps, findGaps, isRewritten, type Gap } from '../../ownership/field-ownership.js';
import { annotations } from '../../ownership/ownership.js';
import type { Complete } from './manifest.js';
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

  constructor({ cache, tracking }: OwnedObjects) {
    this.#manager = tracking.manager;
    cache.onChange(({ before, after }) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.#accepted.delete(before.metadata.uid);
    });
  }

  /** The first gap in an object, unless all are known to stay. It makes no request. */
  suspect(manifest: Complete, object: AnyObject): Gap | undefined {
    const gaps = findGaps(manifest, object, this.#manager);
    return gaps.length === 0 || this.#accepted.get(object.metadata.uid) === hashOf(manifest, gaps)
      ? undefined
      : gaps[0];
  }

  /** The first gap in an object read from the server that an apply would close, or that keeps one from being accepted. */
  async confirm(manifest: Complete, live: AnyObject, dryRuns: DryRuns): Promise<Gap | undefined> {
    const gaps = findGaps(manifest, live, this.#manager).filter((gap) => !isRewritten(live, gap));
    if (gaps.length === 0) return undefined;
    const applied = await dryRuns.applied();
    const staying = new Set(
      applied instanceof ApiError ? [] : describeGaps(findGaps(manifest, applied, this.#manager)),
    );
    return gaps[describeGaps(gaps).findIndex((text) => !staying.has(text))];
  }

  /** Takes an object as the best that the manifest can make of it. Returns the gaps that it still has. */
  accept(manifest: Complete, object: AnyObject): Gap[] {
    const gaps = findGaps(manifest, object, this.#manager);
    if (gaps.length > 0) this.#accepted.set(object.metadata.uid, hashOf(manifest, gaps));
    else this.#accepted.delete(object.metadata.uid);
    return gaps;
  }
}

function hashOf(manifest: Complete, gaps: readonly Gap[]): string {
  return digest([manifest.metadata.annotations[annotations.hash], ...describeGaps(gaps)].join('\n'), 16);
}
