import type { Client } from '../../runtime/client/client.js';
import { ignoreNotFound } from '../../runtime/client/errors.js';
import { PersistentVolume, PersistentVolumeClaim, type Pod } from '../../runtime/kinds/index.js';
import type { Live } from '../../runtime/kube/object.js';

type Claim = Live<PersistentVolumeClaim>;

const driver = 'simulated.crdsmith.test';

/** The default StorageClass. Its volumes can grow. */
export const storageClass: object = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: driver,
  allowVolumeExpansion: true,
};

/** The names of the claims that a Pod mounts. */
export function claimsOf(pod: Live<Pod>): string[] {
  return (pod.spec!.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
}

/** Whether a claim still lacks a volume of the size that it asks for. */
export function needsVolume({ metadata, spec, status }: Claim): boolean {
  if (metadata.deletionTimestamp) return false;
  return status?.phase !== 'Bound' || status.capacity?.storage !== spec!.resources!.requests!.storage;
}

/** Binds a claim, whatever its class, or grows its volume. One that names no volume gets a new one, which holds nothing. */
export async function bindClaim(client: Client, claim: Claim): Promise<void> {
  const { name, namespace, uid } = claim.metadata;
  const { accessModes, storageClassName, volumeMode, resources, volumeName = `pvc-${uid}` } = claim.spec!;
  const capacity = { storage: resources!.requests!.storage! };
  if (volumeName === `pvc-${uid}`) {
    const claimRef = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid };
    const csi = { driver, volumeHandle: volumeName };
    await client.apply(PersistentVolume, {
      metadata: { name: volumeName },
      spec: {
        accessModes,
        storageClassName,
        volumeMode,
        capacity,
        claimRef,
        csi,
        persistentVolumeReclaimPolicy: 'Delete',
      },
    });
    await client.patchStatus(PersistentVolume, { name: volumeName }, { phase: 'Bound' });
  }
  if (!claim.spec!.volumeName) await client.patch(PersistentVolumeClaim, claim.metadata, { spec: { volumeName } });
  await client.patchStatus(PersistentVolumeClaim, claim.metadata, { phase: 'Bound', accessModes, capacity });
}

/** Releases the volume that was made for a claim that is gone, and deletes it unless it is to be retained. */
export async function releaseVolume(client: Client, claimUid: string): Promise<void> {
  const volume = await client
    .patchStatus(PersistentVolume, { name: `pvc-${claimUid}` }, { phase: 'Released' })
    .catch(ignoreNotFound);
  if (volume?.spec?.persistentVolumeReclaimPolicy === 'Delete') await client.delete(PersistentVolume, volume.metadata);
}
