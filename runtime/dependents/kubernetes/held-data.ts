import { field, isEmpty } from '../../kube/json.js';
import { groupOf, type AnyKind } from '../../kube/kind.js';
import type { KubernetesSpec } from '../../topology/topology.js';

const dataKinds: ReadonlyMap<string, string> = new Map([
  ['/PersistentVolumeClaim', 'its volume'],
  ['/PersistentVolume', 'its data'],
  ['/Namespace', 'all that is in it'],
  ['apiextensions.k8s.io/CustomResourceDefinition', 'all objects of its kind'],
  ['snapshot.storage.k8s.io/VolumeSnapshot', 'the snapshot'],
  ['snapshot.storage.k8s.io/VolumeSnapshotContent', 'the snapshot'],
]);

/** What the deletion of an object of this kind takes with it for good, if anything. */
export function dataIn(kind: AnyKind): string | undefined {
  return dataKinds.get(`${groupOf(kind)}/${kind.kind}`);
}

/**
 * Whether making an object could put something empty in the place of data that a backup has. A StatefulSet makes
 * claims, and a custom resource may be a primary with a password or state of its own.
 */
export function mayHoldData({ kind, reports }: KubernetesSpec, desired: object): boolean {
  return !!dataIn(kind) || reports === 'Ready' || !isEmpty(field(field(desired, 'spec'), 'volumeClaimTemplates'));
}
