import { ConfigMap, Deployment, LimitRange, NetworkPolicy, Secret, Service, StatefulSet } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { StreamCluster } from '../../generated/controllers/stream-cluster/model.gen.js';
import type { Primary } from './setup/define.js';
import { nothingHappens, test } from './setup/scene.js';
import { Part } from './setup/test-crds.js';
import { mirror, object } from './setup/workload.js';

function workload(container: object = {}, labels: object = { app: 'a' }): object {
  return {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'a', ...container }] } },
  };
}

const normalised = {
  deployment: {
    kind: 'Deployment',
    desired: ({ spec }: Primary) => ({
      spec: workload({
        image: spec.value,
        resources: { limits: { cpu: '1000m', memory: '1024Mi' } },
        ports: [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }],
      }),
    }),
  },
  set: {
    kind: 'StatefulSet',
    desired: () => ({
      spec: {
        ...workload({
          env: [
            { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
            { name: 'CPU', valueFrom: { resourceFieldRef: { resource: 'limits.cpu', divisor: '1000m' } } },
          ],
        }),
        serviceName: 's',
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
          },
        ],
      },
    }),
  },
};

describe.concurrent('deciding whether to write', () => {
  test('quantities, defaults and claim templates cost one write each, and a real edit is applied', async ({ t }) => {
    await t.widget('w', { value: 'a' });
    const operator = await t.start({ dependents: normalised });
    for (let i = 0; i < 10; i++) await operator.settled().then(() => operator.resync());
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect([...t.writesTo('deployments'), ...t.writesTo('statefulsets')]).toEqual([
      'PATCH w-deployment',
      'PATCH w-set',
    ]);
    await t.edit({ value: 'b' });
    await operator.settled();
    expect((await t.get(Deployment, 'w-deployment'))?.spec?.template.spec?.containers[0]?.image).toBe('b');
  });

  test('a matches() that always says no leaves the generation, and one that says yes leaves drift', async ({ t }) => {
    await t.widget('w', { value: 'a' });
    const map = { kind: 'ConfigMap', desired: () => ({ data: { a: '1' } }), matches: () => true };
    const operator = await t.start({
      dependents: {
        deployment: { ...normalised.deployment, matches: () => false },
        set: { ...normalised.set, matches: () => false },
        map,
      },
    });
    await operator.settled();
    await t.patch(ConfigMap, 'w-map', { data: { a: '2' } });
    expect(await t.writesWhenIdle(operator)).not.toEqual([]);
    expect((await t.get(Deployment, 'w-deployment'))?.metadata.generation).toBe(1);
    expect((await t.get(StatefulSet, 'w-set'))?.metadata.generation).toBe(1);
    expect((await t.get(ConfigMap, 'w-map'))?.data).toEqual({ a: '2' });
  });

  test.for([
    [
      'Deployment',
      { spec: workload({ env: [{ name: 'A', value: '' }], volumeMounts: [], args: [], resources: {}, stdin: false }) },
    ],
    [
      'Part',
      {
        metadata: { labels: {}, annotations: {}, finalizers: [], ownerReferences: [] },
        spec: { map: {}, list: [], deep: { a: { b: 1 } }, nothing: null },
      },
    ],
    ['ConfigMap', { metadata: { finalizers: ['example.com/a'] }, data: {} }],
    ['Service', { spec: { ports: [{ port: 80, targetPort: 'http' }], selector: {} } }],
    ['Role', { rules: [] }],
  ] as const)('empty values in a %s go quiet', async ([kind, desired], { t }) => {
    await t.widget('w', object(desired));
    expect(await t.writesWhenIdle(await t.start(mirror(kind)))).toEqual([]);
    expect(t.writesTo(`${kind.toLowerCase()}s`)).toEqual(['PATCH w-it']);
  });

  test('a deny-all NetworkPolicy goes quiet, and is closed again when someone opens it', async ({ t }) => {
    await t.widget('w', object({ spec: { podSelector: {}, policyTypes: ['Ingress'], ingress: [] } }));
    const operator = await t.start(mirror('NetworkPolicy'));
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    for (const spec of [{ ingress: [{}] }, { podSelector: { matchLabels: { only: 'these' } } }]) {
      await t.patch(NetworkPolicy, 'w-it', { spec });
      await operator.settled();
      expect((await t.get(NetworkPolicy, 'w-it'))?.spec).toEqual({ podSelector: {}, policyTypes: ['Ingress'] });
    }
    expect(await t.writesWhenIdle(operator)).toEqual([]);
  });

  test('a key dropped from stringData leaves data', async ({ t }) => {
    await t.widget('w', object({ stringData: { a: '1', b: '2' } }));
    const operator = await t.start(mirror('Secret'));
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    await t.edit(object({ stringData: { a: '1' } }));
    await operator.settled();
    expect((await t.get(Secret, 'w-it'))?.data).toEqual({ a: 'MQ==' });
  });

  test('foreign fields stay and cost no write, ours are restored, and those that we drop go', async ({ t }) => {
    await t.widget('w', object({ spec: { ...workload({ env: [{ name: 'A', value: '1' }] }), minReadySeconds: 5 } }));
    const operator = await t.start(mirror('Deployment'));
    await operator.settled();
    const containers = '/spec/template/spec/containers';
    await t.patch(Deployment, 'w-it', [
      { op: 'add', path: `${containers}/0`, value: { name: 'sidecar', image: 's' } },
      { op: 'replace', path: '/spec/replicas', value: 9 },
    ]);
    await operator.settled();
    expect(t.writesTo('deployments')).toHaveLength(1);
    await t.patch(Deployment, 'w-it', [{ op: 'remove', path: `${containers}/1/env` }]);
    await operator.settled();
    expect((await t.get(Deployment, 'w-it'))?.spec?.template.spec?.containers).toMatchObject([
      { name: 'sidecar' },
      { env: [{ value: '1' }] },
    ]);
    await t.edit(object({ spec: workload() }));
    await operator.settled();
    const { spec } = (await t.get(Deployment, 'w-it'))!;
    expect(spec?.replicas).toBe(9);
    expect(spec?.minReadySeconds).toBeUndefined();
    expect(spec?.template.spec?.containers.map(({ env }) => env)).toEqual([undefined, undefined]);
  });

  test.for([{ deep: { a: { b: 2 } } }, { deep: { a: { b: null } } }, { deep: null }, { list: [1] }])(
    'drift in free-form fields is reverted (%j)',
    async (drift, { t }) => {
      const spec = { deep: { a: { b: 1 } }, list: [] };
      await t.widget('w', object({ spec }));
      const operator = await t.start(mirror('Part'));
      await operator.settled();
      await t.patch(Part, 'w-it', { spec: drift });
      await operator.settled();
      expect((await t.get(Part, 'w-it'))?.spec).toEqual(spec);
    },
  );

  test('fields that client-node spells differently are stored as written', async ({ t }) => {
    const ingress = [{ from: [{ podSelector: { matchLabels: { a: 'b' } } }] }];
    await t.widget();
    const policy = { kind: 'NetworkPolicy', desired: () => ({ spec: { podSelector: {}, ingress } }) };
    const limits = {
      kind: 'LimitRange',
      desired: () => ({ spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } }),
    };
    expect(await t.writesWhenIdle(await t.start({ dependents: { policy, limits } }))).toEqual([]);
    expect((await t.get(NetworkPolicy, 'w-policy'))?.spec?.ingress).toEqual(ingress);
    expect((await t.get(LimitRange, 'w-limits'))?.spec?.limits[0]?.default).toEqual({ cpu: '1' });
  });

  test.for(['StreamCluster', 'Part'])('a %s with an empty spec can be applied again', async (kind, { t }) => {
    await t.widget('w', object({ spec: {} }));
    const operator = await t.start(mirror(kind, { ready: () => true }));
    await operator.settled();
    await t.edit(object({ metadata: { labels: { a: 'b' } }, spec: {} }));
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect(await t.get<unknown>(kind === 'Part' ? Part : StreamCluster, 'w-it')).toMatchObject({
      metadata: { labels: { a: 'b' } },
      spec: {},
    });
  });

  test('our own writes wake nobody', async ({ t }) => {
    const operator = await t.start(mirror('ConfigMap'));
    const answers = ['configmaps', 'widgets'].map((plural) =>
      t.proxy.hold(({ write, path }) => write && path.includes(plural), 'response'),
    );
    await t.widget('w', object({ data: { a: '1' } }));
    // Each write's event reaches the operator before the answer that tells it that the write was its own.
    for (const answer of answers) await answer.reached.then(nothingHappens).then(answer.release);
    await operator.settled();
    expect(operator.reconciles).toBe(1);
  });
});

describe.concurrent('immutable fields', () => {
  const set = (app: string) => object({ spec: { ...workload({}, { app }), serviceName: 's' } });

  test.for(['apply', 'recreate'])('a changed selector under update: %s', async (update, { t }) => {
    await t.widget('w', set('a'));
    const operator = await t.start(mirror('StatefulSet', { update }));
    await operator.settled();
    await t.edit(set('b'));
    if (update === 'apply')
      await eventually(async () =>
        expect((await t.ready())?.message).toMatch(/^it: Cannot apply StatefulSet.*Forbidden.*set "update: recreate"/),
      );
    else await operator.settled();
    expect((await t.get(StatefulSet, 'w-it'))?.spec?.selector.matchLabels).toEqual({
      app: update === 'apply' ? 'a' : 'b',
    });
  });

  test('an object that would be invalid as a new one too is not deleted', async ({ t }) => {
    await t.widget('w', object({ spec: { ports: [{ name: 'a', port: 1 }] } }));
    await (await t.start(mirror('Service', { update: 'recreate' }))).settled();
    await t.edit(
      object({
        spec: {
          ports: [
            { name: 'a', port: 1 },
            { name: 'a', port: 2 },
          ],
        },
      }),
    );
    await eventually(async () => expect((await t.ready())?.message).toContain('Duplicate value'));
    expect(t.writesTo('services')).not.toContain('DELETE w-it');
    expect(await t.get(Service, 'w-it')).toBeDefined();
  });

  test('a create-only, immutable ConfigMap is left as it was made', async ({ t }) => {
    await t.widget('w', object({ immutable: true, data: { a: '1' } }));
    const operator = await t.start(mirror('ConfigMap', { update: 'never', trigger: false }));
    await operator.settled();
    await t.edit(object({ immutable: true, data: { a: '2' } }));
    await operator.settled();
    expect(t.writesTo('configmaps')).toEqual(['PATCH w-it']);
    expect((await t.ready())?.status).toBe('True');
  });
});
