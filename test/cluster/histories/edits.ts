import type { Random } from '../../chaos/random.js';
import type { Loose } from '../setup/webhook.js';

/** The Pod spec in an object, if it has one. */
export function podSpecOf(object: Loose): Loose {
  const spec = object.spec?.jobTemplate?.spec ?? object.spec;
  return spec?.template?.spec ?? (spec?.containers ? spec : undefined);
}

const named = (list: Loose, name: string): Loose => list?.find((item: Loose) => item.name === name);
const main = (object: Loose): Loose => named(podSpecOf(object)?.containers, 'main');

/** Puts another member of a union in place of the one that is set. */
function swap(holder: Loose, members: Record<string, unknown>): void {
  const set = Object.keys(members).find((key) => holder?.[key] !== undefined);
  if (!set) return;
  delete holder[set];
  Object.assign(
    holder,
    Object.fromEntries(
      Object.entries(members)
        .filter(([key]) => key !== set)
        .slice(0, 1),
    ),
  );
}

/** Edits of list keys, union members and order. Each collides with any form, so none may leave a trace. */
const collisions: ((object: Loose) => unknown)[] = [
  ({ spec }) => spec?.ports && named(spec.ports, 'http').port++,
  (object) => main(object) && named(main(object).ports, 'http').containerPort++,
  (object) => swap(named(podSpecOf(object)?.volumes, 'config'), { emptyDir: {}, configMap: { name: 'x' }, secret: {} }),
  (object) =>
    swap(named(main(object)?.env, 'MODE'), { value: 'x', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }),
  (object) => swap(main(object)?.readinessProbe, { tcpSocket: { port: 1 }, exec: { command: ['false'] }, httpGet: {} }),
  (object) => podSpecOf(object)?.initContainers?.reverse(),
  (object) => main(object)?.env.reverse(),
  ({ kind, spec }) => kind === 'PodDisruptionBudget' && swap(spec, { minAvailable: 2, maxUnavailable: 2 }),
  ({ spec }) =>
    swap(spec?.defaultBackend, { service: { name: 'x', port: { number: 1 } }, resource: { kind: 'X', name: 'x' } }),
  ({ spec }) => swap(spec?.storage, { disk: { size: '1Gi' }, memory: {} }),
  ({ spec }) => spec?.listeners && (named(spec.listeners, 'plain').name = 'renamed'),
  ({ kind, spec }) =>
    kind === 'NetworkPolicy' && Object.assign(spec, { ingress: [{}], podSelector: { matchLabels: { a: 'b' } } }),
];

/** Makes an edit of a list key, a union member or an order, if the object has any. */
export function collide(object: Loose, random: Random): void {
  const applicable = collisions.filter((edit) => {
    const copy = structuredClone(object);
    edit(copy);
    return JSON.stringify(copy) !== JSON.stringify(object);
  });
  if (applicable.length > 0) random.pick(applicable)(object);
}

/** Changing one of these makes a new item, which is its author's and stays unless it collides. */
const listKeys = ['name', 'port', 'containerPort', 'protocol', 'mountPath', 'topologyKey', 'whenUnsatisfiable'];

/** Every place of an object that its desired form sets. */
function placesOf(holder: Loose, desired: Loose): { holder: Loose; key: string }[] {
  if (typeof desired !== 'object' || typeof holder !== 'object') return [];
  return Object.entries(desired as Record<string, Loose>).flatMap(([given, value]) => {
    const byName = Array.isArray(holder) && value.name;
    const key = byName ? String(holder.indexOf(named(holder, value.name))) : given.replace('stringData', 'data');
    if (holder[key] === undefined || listKeys.includes(key)) return [];
    return [
      ...(key === 'metadata' || key === 'labels' || key === 'annotations' ? [] : [{ holder, key }]),
      ...placesOf(holder[key], value),
    ];
  });
}

/** Changes one of the desired values. The server may well refuse the result. */
export function alter(object: Loose, desired: Loose, random: Random): void {
  const { holder, key } = random.pick(placesOf(object, desired).filter((x) => typeof x.holder[x.key] !== 'object'));
  const value = holder[key];
  holder[key] = typeof value === 'number' ? value + 1 : typeof value === 'boolean' ? !value : 'YWJj';
}

/** Removes one of the desired fields or items, unless another's addition is inside. */
export function remove(object: Loose, desired: Loose, random: Random): void {
  const places = placesOf(object, desired).filter((x) => !JSON.stringify(x.holder[x.key]).includes('added'));
  const { holder, key } = random.pick(places);
  if (Array.isArray(holder)) holder.splice(Number(key), 1);
  else delete holder[key];
}

/** Something that others add and that collides with no form. `take` removes it again, and says whether it was there. */
export interface Addition {
  readonly name: string;
  add(object: Loose): void;
  take(object: Loose): boolean;
}

function entry(name: string, holderOf: (object: Loose) => Loose, key: string): Addition {
  return {
    name,
    add(object) {
      const holder = holderOf(object);
      if (holder) holder[key] = { ...holder[key], added: 'YWJj' };
    },
    take: (object) => holderOf(object)?.[key]?.added === 'YWJj' && delete holderOf(object)[key].added,
  };
}

function item(name: string, listOf: (object: Loose) => Loose, value: object): Addition {
  return {
    name,
    add: (object) => named(listOf(object), 'added') ?? listOf(object)?.push({ name: 'added', ...value }),
    take(object) {
      const found = named(listOf(object), 'added');
      return !!found && !!listOf(object).splice(listOf(object).indexOf(found), 1);
    },
  };
}

/** What service meshes, `kubectl rollout restart` and people add. */
export const additions: Addition[] = [
  entry('a label', (object) => object.metadata, 'labels'),
  entry('an annotation', (object) => object.metadata, 'annotations'),
  entry('a key', (object) => object.data && object, 'data'),
  entry('a template annotation', (object) => object.spec?.template?.metadata, 'annotations'),
  item('a sidecar', (object) => podSpecOf(object)?.containers, { image: 'mesh:1' }),
  item('a variable', (object) => main(object)?.env, { value: '1' }),
  item('a volume', (object) => podSpecOf(object)?.volumes, { emptyDir: {} }),
  item('a port', (object) => object.spec?.ports, { port: 15000 }),
  item('a listener', (object) => object.spec?.listeners, { port: 15000 }),
];

/** What a policy webhook does: it stamps the time, overrides values and injects a container. */
export function mutate(object: Loose, operation: string): void {
  object.metadata.annotations = { ...object.metadata.annotations, stamp: new Date().toISOString() };
  if (object.kind === 'Pod' && operation === 'UPDATE') return;
  const pod = podSpecOf(object);
  for (const selector of [pod?.nodeSelector, object.spec?.placement]) if (selector) selector.disk = 'nvme';
  if (pod?.containers && !named(pod.containers, 'proxy')) pod.containers.push({ name: 'proxy', image: 'proxy:1' });
  if (object.kind === 'ConfigMap' && object.data?.mode) object.data.mode = 'audited';
}
