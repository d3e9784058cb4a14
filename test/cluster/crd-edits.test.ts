// These tests install and edit CRDs, so they have a cluster to themselves, and each an API group of its own.
import { transform, type Kind, type OperatorDefinition, type Unstructured } from 'crdsmith';
import { ConfigMap, CustomResourceDefinition } from 'crdsmith/kinds';
import { eventually, startCluster, type ProxiedRequest, type TestCluster } from 'crdsmith/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fieldMatcher } from '../../runtime/kube/selector.js';
import { define, type Primary, type Sketch } from './setup/define.js';
import { nothingHappens, Scene, versionChecks } from './setup/scene.js';
import { crdOf, Part, Widget, type Thing } from './setup/test-crds.js';

let cluster: TestCluster;
beforeAll(async () => void (cluster = await startCluster()));
afterAll(() => cluster.stop());

const text = { type: 'string' };
const texts = { type: 'array', items: text };
const lists = (request: ProxiedRequest) => /(widgets|parts)\?.*limit=/.test(request.path) && !versionChecks(request);

/** A scene with Widgets and Parts whose specs have only the declared fields. */
async function strictScene(fields: object = { value: text, names: texts }, version: object = {}) {
  const t = await Scene.on(cluster);
  const regroup = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value).replaceAll('test.example.com', `${t.namespace}.example.com`));
  const [widgets, parts] = [regroup(Widget), regroup(Part)];
  const crds = [Widget, Part].map((kind) => regroup(crdOf(kind)) as Unstructured & { spec: { versions: object[] } });
  for (const { spec } of crds) {
    const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const properties = { spec: { type: 'object', properties: fields }, status: open };
    Object.assign(spec.versions[0]!, { schema: { openAPIV3Schema: { type: 'object', properties } } }, version);
  }
  await cluster.installer.installCrds(crds);
  return {
    t,
    widgets,
    parts,
    operatorOf(sketch: Sketch): OperatorDefinition {
      const { name, controllers } = define(t.namespace, { Main: sketch });
      return { name, controllers: controllers.map((each) => ({ ...each, topology: regroup(each.topology) })) };
    },
    /** Adds a field to the spec, and waits until the server writes with it. */
    async addField(kind: Kind<Thing>, name: string, schema: object, sample: unknown): Promise<void> {
      const path = `/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/${name}`;
      const crd = { name: `${kind.plural}.${t.namespace}.example.com` };
      await cluster.client.patch(CustomResourceDefinition, crd, [{ op: 'add', path, value: schema }]);
      const trial = { metadata: t.key('trial'), spec: { [name]: sample } };
      await eventually(async () =>
        expect(await cluster.admin.with({ dryRun: true }).create(kind, trial)).toMatchObject(trial),
      );
    },
  };
}

const children: Sketch = {
  dependents: {
    maps: {
      kind: 'ConfigMap',
      many: true,
      desired: ({ spec }) => new Map(((spec.moved ?? spec.names ?? []) as string[]).map((name) => [name, {}])),
    },
  },
  reconcile: async ({ spec }, { workflow }) => (await workflow(), { status: { moved: spec.moved } }),
};

describe.concurrent('a CRD that gains a field', () => {
  test.for([
    ['the server ends the old watch', 60_000, false],
    ['the old watch is renewed on time', 500, false],
    ['the old watch is cut', 60_000, true],
  ] as const)('loses no child of the primaries that move to it at once, when %s', async ([, watchTimeout, cut]) => {
    const { t, widgets, operatorOf, addField } = await strictScene();
    const names = ['a', 'b', 'c'];
    for (const name of names) await t.create(widgets, name, { spec: { names: ['x', 'y'] } });
    const operator = await t.start(operatorOf(children), { watchTimeout });
    await operator.settled();
    await addField(widgets, 'moved', texts, []);
    await Promise.all(names.map((name) => t.patch(widgets, name, { spec: { names: null, moved: ['x', 'y'] } })));
    if (cut) t.proxy.cut(({ watch }) => watch);
    for (const name of names)
      await eventually(async () => expect((await t.status(name, widgets))?.moved).toEqual(['x', 'y']));
    await operator.settled();
    expect(t.proxy.writes.filter(({ method }) => method === 'DELETE')).toEqual([]);
    expect(await t.names(ConfigMap)).toHaveLength(6);
  });

  test('heals a reference that nobody reads, though its watch was cut just after a pruned event', async () => {
    const { t, widgets, parts, operatorOf, addField } = await strictScene();
    await t.create(widgets, 'w', { spec: {} });
    await t.create(parts, 'p', { spec: {} });
    const operator = await t.start(
      operatorOf({
        references: { part: { kind: 'Part', map: () => ({ name: 'p' }) } },
        reconcile: (_, { get }) => {
          const { value, added } = (get('part') as Primary).spec;
          if (value && !added) t.proxy.cut(({ watch }) => watch);
          return { status: { added } };
        },
      }),
    );
    await operator.settled();
    await addField(parts, 'added', text, '');
    await t.patch(parts, 'p', { spec: { value: 'edited', added: 'new' } });
    await eventually(async () => expect((await t.status('w', widgets))?.added).toBe('new'));
  });
});

describe.concurrent('a CRD that gains a default', () => {
  const size = { type: 'string', default: 'large' };

  test('shows it on primaries, references, referrers and dependents, none of which is written or read', async () => {
    const { t, widgets, parts, operatorOf, addField } = await strictScene();
    await t.create(widgets, 'w', { spec: {} });
    await t.create(parts, 'p', { spec: {} }, { labels: { a: 'b' } });
    let seen: unknown[] = [];
    const operator = await t.start(
      operatorOf({
        references: { part: { kind: 'Part', map: () => ({ name: 'p' }) } },
        referrers: { users: { kind: 'Part', selector: 'a=b', map: () => ({ name: 'w' }) } },
        dependents: { child: { kind: 'Part', desired: () => ({ spec: { value: 'v' } }), ready: () => true } },
        async reconcile(primary, { workflow, get }) {
          await workflow();
          seen = [primary, get('part'), get('users'), get('child')].flat().map((x) => (x as Primary).spec.size);
        },
      }),
    );
    await operator.settled();
    const writes = t.proxy.writes.length;
    await addField(widgets, 'size', size, '');
    await eventually(() => expect(seen).toEqual(['large', undefined, undefined, undefined]));
    await addField(parts, 'size', size, '');
    await eventually(() => expect(seen).toEqual(['large', 'large', 'large', 'large']));
    expect(t.proxy.writes.slice(writes)).toEqual([]);
  });

  test('shows it as soon as the object is read, and a slow answer from before the edit does not hide it', async () => {
    const { t, widgets, operatorOf, addField } = await strictScene();
    await t.create(widgets, 'w', { spec: {} });
    const seen: unknown[] = [];
    const operator = await t.start(operatorOf({ reconcile: ({ spec }) => void seen.push(spec.size) }));
    await operator.settled();
    await eventually(() => expect(t.proxy.watches).toHaveLength(1));
    t.proxy.blackHole(({ watch }) => watch);
    const read = () => operator.runningOperator!.cluster.reader.get(widgets, t.key('w'));
    const hold = t.proxy.hold(({ path }) => path.endsWith('/w'), 'response');
    const slow = read();
    await hold.reached;
    await addField(widgets, 'size', size, '');
    await read();
    await eventually(() => expect(seen.at(-1)).toBe('large'));
    hold.release();
    expect(await slow).toHaveProperty('spec', {});
    await nothingHappens();
    expect(seen).toEqual([undefined, 'large']);
  });
});

describe.concurrent('a CRD that stays as it is', () => {
  test('is listed once however often its watch is renewed or cut, and no event counts twice', async () => {
    const { t, widgets, operatorOf } = await strictScene();
    await t.create(widgets, 'w', { spec: {} });
    const operator = await t.start(operatorOf({ reportStatus: false }), { watchTimeout: 500 });
    const changes: unknown[] = [];
    operator.runningOperator!.cluster.caches.all[0]!.onChange(({ after }) =>
      changes.push((after as Primary).spec.value),
    );
    const watches = () => t.proxy.requests.filter(({ watch }) => watch).length;
    for (const value of ['a', 'b', 'c']) {
      await t.patch(widgets, 'w', { spec: { value } });
      const before = watches();
      if (value === 'b') t.proxy.cut(({ watch }) => watch);
      await eventually(() => expect(watches()).toBeGreaterThan(before));
    }
    await operator.settled();
    expect(changes).toEqual(['a', 'b', 'c']);
    expect(t.proxy.requests.filter(lists)).toHaveLength(1);
  });

  test('wakes nobody when an object is read again through a transform that never gives the same result', async () => {
    const { t, widgets, operatorOf } = await strictScene();
    await t.create(widgets, 'w', { spec: {} });
    let count = 0;
    const transforms = [transform(widgets, (widget) => ({ ...widget, spec: { count: count++ } }))];
    const sketch: Sketch = {
      reconcile: async ({ metadata }, { client }) => void (await client.get(widgets, metadata)),
    };
    const operator = await t.start(operatorOf({ ...sketch, reportStatus: false }), { transforms });
    await operator.settled();
    expect(operator.reconciles).toBe(1);
  });

  test('has its selectable fields matched as the server does, set or not', async () => {
    const fields = { on: { type: 'boolean' }, count: { type: 'integer' }, 'a-b': { ...text, nullable: true } };
    const selectableFields = Object.keys(fields).map((name) => ({ jsonPath: `.spec.${name}` }));
    const { t, widgets } = await strictScene(fields, { selectableFields });
    const specs = [{}, { on: false, count: 0, 'a-b': '' }, { on: true, count: 1, 'a-b': '0' }, { 'a-b': null }];
    for (const [i, spec] of specs.entries()) await t.create(widgets, `w${i}`, { spec });
    const list = (fieldSelector?: string) => cluster.admin.list(widgets, { namespace: t.namespace, fieldSelector });
    const all = await list();
    for (const name of Object.keys(fields)) {
      for (const clause of ['=', '=false', '=0', '=null', '=true', '!=', '!=false', '!=0']) {
        const selector = `spec.${name}${clause}`;
        expect(all.filter(fieldMatcher(selector)), selector).toEqual(await list(selector));
      }
    }
  });
});
