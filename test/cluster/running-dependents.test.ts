// Dependents whose fate rests on Kubernetes' own controllers: StatefulSets with Pods, Jobs with a TTL, and quotas.
import {
  ConfigMap,
  Job,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  Secret,
  Service,
  StatefulSet,
} from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { planText } from '../../runtime/inspect/plan-text.js';
import { plan } from '../../runtime/operator/plan.js';
import { define } from './setup/define.js';
import { cluster, test } from './setup/running-workloads.js';
import type { Scene } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';
import type { Loose } from './setup/webhook.js';
import { mirror, object, podLabels, workload } from './setup/workload.js';

const ready = (t: Scene) =>
  eventually(async () => {
    expect((await t.status())?.observedGeneration).toBe((await t.get(Widget, 'w'))!.metadata.generation);
    expect(await t.ready()).toMatchObject({ status: 'True' });
  }, 90_000);

/** Makes a quota, and waits until it is enforced. */
async function quota(t: Scene, hard: Record<string, string>): Promise<void> {
  await t.create(ResourceQuota, 'quota', { spec: { hard } });
  await eventually(async () => expect((await t.get(ResourceQuota, 'quota'))?.status?.used).toBeDefined());
}

describe.concurrent('replacing a StatefulSet', () => {
  const set = (storage: string, labels: object = podLabels, more: object = {}) =>
    object({
      spec: {
        ...workload(
          {},
          { volumeMounts: [{ name: 'data', mountPath: '/data' }], resources: { requests: { cpu: '0.5' } } },
          labels,
        ),
        replicas: 2,
        serviceName: 'shop',
        persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete', whenScaled: 'Delete' },
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
          },
        ],
        ...more,
      },
    });
  const uids = async (t: Scene, kind: typeof Pod | typeof PersistentVolumeClaim) =>
    (await cluster.admin.list(kind, t)).flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.uid));

  const retained = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } };

  test.for([
    ['handed over', { handOver: () => ['spec.replicas'] }, retained],
    ['left open', {}, { ...retained, replicas: undefined }],
  ] as const)(
    'for a larger volume keeps its Pods, claims and %s replicas, as the plan said',
    async ([, code, more], { t }) => {
      const sketch = mirror('StatefulSet', { update: 'recreate', ...code });
      await t.widget('w', set('1Gi', podLabels, more));
      const operator = await t.start(sketch);
      await ready(t).then(() => t.patch(StatefulSet, 'w-it', { spec: { replicas: 3 } }));
      await operator.settled().then(() => operator.stop());
      const [pods, claims] = [await uids(t, Pod), await uids(t, PersistentVolumeClaim)];
      expect(claims).toHaveLength(3);

      await t.edit(set('2Gi', podLabels, more));
      const options = { kubeconfig: cluster.kubeconfig, namespaces: [t.namespace], logLevel: 'silent' } as const;
      expect(planText(await plan(define(t.namespace, { Main: sketch }), options))).toContain(
        '(it), and keeps its Pods and claims',
      );
      await operator.start().then(() => ready(t));
      const replaced = (await t.get(StatefulSet, 'w-it'))!;
      expect(replaced.spec).toMatchObject({
        replicas: 3,
        volumeClaimTemplates: [{ spec: { resources: { requests: { storage: '2Gi' } } } }],
      });
      expect(await uids(t, Pod)).toEqual(pods);
      expect(await uids(t, PersistentVolumeClaim)).toEqual(claims);
      for (const { metadata } of await cluster.admin.list(Pod, t))
        expect(metadata.ownerReferences).toMatchObject([{ uid: replaced.metadata.uid }]);
      expect(await t.announces(operator, 'DependentRecreated')).toMatch(
        /storage cannot change. Its Pods and claims stay/,
      );
      expect(await t.writesWhenIdle(operator)).toEqual([]);
      await t.edit(set('2Gi', podLabels, { ...more, revisionHistoryLimit: 3 })).then(() => ready(t));
      expect((await t.get(StatefulSet, 'w-it'))?.spec?.replicas).toBe(3);
    },
  );

  test("whose claims go with its replicas waits until desired() sets someone else's replicas", async ({ t }) => {
    await t.widget('w', set('1Gi', podLabels, { replicas: undefined }));
    await t.start(mirror('StatefulSet', { update: 'recreate' }));
    await ready(t).then(() => t.patch(StatefulSet, 'w-it', { spec: { replicas: 2 } }));
    await t.edit(set('2Gi', podLabels, { replicas: undefined }));
    await t.says('set spec.replicas in desired()');
    await eventually(async () => expect(await uids(t, PersistentVolumeClaim)).toHaveLength(2));
    const claims = await uids(t, PersistentVolumeClaim);
    await t.edit(set('2Gi')).then(() => ready(t));
    expect(await uids(t, PersistentVolumeClaim)).toEqual(claims);
  });

  test('for a selector that its Pods do not match replaces those, and keeps the claims', async ({ t }) => {
    await t.widget('w', set('1Gi'));
    await t.start(mirror('StatefulSet', { update: 'recreate' }));
    await ready(t);
    const claims = await uids(t, PersistentVolumeClaim);
    await t.edit(set('1Gi', { app: 'other' }));
    await ready(t);
    expect((await cluster.admin.list(Pod, t)).map(({ metadata }) => metadata.labels?.app)).toEqual(['other', 'other']);
    expect(await uids(t, PersistentVolumeClaim)).toEqual(claims);
  });
});

describe.concurrent('under a full quota', () => {
  test.for([
    [Secret, 'secrets', { type: 'Opaque' }, { type: 'example.com/token' }],
    [Service, 'services', { spec: { clusterIP: 'None', ports: [{ port: 80 }] } }, { spec: { ports: [{ port: 80 }] } }],
  ] as const)(
    'an object is recreated in the room that it leaves (%#)',
    async ([kind, plural, before, after], { t }) => {
      await t.widget('w', object(before));
      await t.start(mirror(kind.kind, { update: 'recreate' }));
      await ready(t).then(() => quota(t, { [plural]: '1' }));
      const { uid } = (await t.get<unknown>(kind, 'w-it'))!.metadata;
      await t.edit(object(after)).then(() => ready(t));
      expect((await t.get<unknown>(kind, 'w-it'))!.metadata.uid).not.toBe(uid);
    },
  );

  test('an object is not deleted for a new one that would not fit', async ({ t }) => {
    const pod = (cpu: string) =>
      object({ spec: { containers: [{ name: 'main', image: 'shop:1', resources: { requests: { cpu } } }] } });
    await t.widget('w', pod('600m'));
    await t.start(mirror('Pod', { update: 'recreate' }));
    await ready(t).then(() => quota(t, { 'requests.cpu': '1' }));
    await t.edit(pod('1100m'));
    await t.says(/a new one would be refused too.*exceeded quota/s);
    expect(t.writesTo('pods')).toEqual(['PATCH w-it']);
    await t.edit(pod('1')).then(() => ready(t));
  });

  test('an onLost Pod is not made until it can be recorded', async ({ t }) => {
    await quota(t, { configmaps: '0' });
    await t.widget('w', object({ spec: (workload().template as Loose).spec }));
    await t.start(mirror('Pod', { onLost: 'deletePrimary' }));
    await t.says('exceeded quota');
    expect(t.writesTo('pods')).toEqual([]);
    await t.delete(ResourceQuota, 'quota').then(() => ready(t));
    await t.delete(Pod, 'w-it').then(() => t.vanishes(Widget, 'w'));
  });
});

test.concurrent.for(['report', 'deletePrimary'])(
  'a Job that its TTL removes stays done under onLost: %s',
  async (onLost, { t }) => {
    const spec = {
      ttlSecondsAfterFinished: 0,
      template: { spec: { ...(workload().template as Loose).spec, restartPolicy: 'Never' } },
    };
    await t.widget();
    const operator = await t.start({
      dependents: {
        migrate: { kind: 'Job', onLost, desired: () => ({ spec }) },
        after: {
          kind: 'ConfigMap',
          dependsOn: ['migrate'],
          desired: ({ spec }, { migrate }) => ({ data: { job: migrate!.metadata.name, value: spec.value } }),
        },
      },
    });
    await t.appears(ConfigMap, 'w-after').then(() => t.vanishes(Job, 'w-migrate'));
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    await t.edit({ value: 'later' }).then(() => ready(t));
    expect((await t.get(ConfigMap, 'w-after'))?.data).toEqual({ job: 'w-migrate', value: 'later' });
    expect(t.writesTo('jobs')).toEqual(['PATCH w-migrate']);
  },
);

test.concurrent('a Job that its TTL has removed runs again for a new spec under update: recreate', async ({ t }) => {
  const job = (image: string) =>
    object({
      spec: {
        ttlSecondsAfterFinished: 0,
        template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } },
      },
    });
  await t.widget('w', job('migrate:1'));
  const operator = await t.start(mirror('Job', { onLost: 'report', update: 'recreate' }));
  await ready(t).then(() => t.vanishes(Job, 'w-it'));
  await t.edit(job('migrate:2')).then(() => ready(t));
  await t.vanishes(Job, 'w-it');
  expect(await t.writesWhenIdle(operator)).toEqual([]);
  expect(t.writesTo('jobs')).toEqual(['PATCH w-it', 'PATCH w-it']);
});
