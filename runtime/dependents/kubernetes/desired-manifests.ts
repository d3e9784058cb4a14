import { encodeStringData } from '../../client/secrets.js';
import type { Fields } from '../../kube/json.js';
import { isSecret } from '../../kube/kind.js';
import { keyOf, type AnyObject } from '../../kube/object.js';
import type { DependentRun } from '../dependent-run.js';
import { splitHandedOver } from './hand-over.js';
import { leftoverName, primaryNote } from './leftover-names.js';
import { buildManifest } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import type { WriteRequest } from './write-request.js';

/** One key's manifest, and the fields that it leaves to others. */
export type DesiredManifest = Pick<WriteRequest, 'manifest' | 'handedOver'>;

/** What decides the manifests of one dependent. All maps are by the dependent's keys. */
export interface DesiredSet {
  /** What `desired()` returned. */
  readonly wanted: ReadonlyMap<string, object>;
  /** What `handOver()` returned. */
  readonly handOver: unknown;
  /** The objects that hold each key now, whose names are kept where the runtime chose them. */
  readonly existing: ReadonlyMap<string, readonly AnyObject[]>;
  /** The recorded objects that are back from a backup. */
  readonly restored: ReadonlyMap<string, AnyObject> | undefined;
}

/** Builds the manifest of each key. It throws if two keys name one object. */
export function desiredManifests(
  run: DependentRun,
  objects: OwnedObjects,
  set: DesiredSet,
): Map<string, DesiredManifest> {
  const manifests = new Map<string, DesiredManifest>();
  const keysById = new Map<string, string>();
  for (const [key, desired] of set.wanted) {
    // A path such as `data.password` also hands over what was given as `stringData`.
    const whole = isSecret(objects.spec.kind) ? encodeStringData(desired as Fields) : (desired as Fields);
    const { kept, handedOver } = splitHandedOver(whole, set.handOver);
    const target = objects.target(run.primary, key, set.existing.get(key) ?? []);
    const leftover = set.restored?.get(key)?.metadata.name ?? leftoverName(run, objects, kept, target);
    const manifest = buildManifest(kept, leftover ? { ...target, leftover } : target);
    const id = keyOf(manifest.metadata);
    if (keysById.has(id))
      throw new Error(`the keys "${keysById.get(id)}" and "${key}" both name ${objects.title(manifest)}`);
    keysById.set(id, key);
    manifests.set(key, { manifest, handedOver: [...handedOver, ...primaryNote(run.primary, kept)] });
  }
  return manifests;
}
