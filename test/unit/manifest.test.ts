import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TerminalError } from '../../runtime/authoring/outcome.js';
import { buildManifest, type ManifestTarget } from '../../runtime/dependents/kubernetes/manifest.js';
import { ClusterRole, Deployment, Secret, Service } from '../../runtime/kinds/index.js';
import { isFields, type Fields } from '../../runtime/kube/json.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { boundOwner } from '../../runtime/ownership/ownership.js';
import { stored } from './fixtures/deployments.js';
import { deployment, ownershipOf, shop } from './fixtures/shop.js';

function build(desired: Fields, target: Partial<ManifestTarget> = {}) {
  const usual = { primary: shop, dependent: 'server', key: '', spec: { kind: Deployment }, existing: [] };
  return buildManifest(desired, { ...usual, ownership: ownershipOf(), ...target });
}

const withMetadata = (metadata: Fields): Fields => ({ ...deployment, metadata });
const named = (name: string, namespace = 'retail'): AnyObject => ({
  ...stored.applied,
  metadata: { ...stored.applied.metadata, name, namespace },
});
const clusterWideShop = { ...shop, metadata: { ...shop.metadata, namespace: undefined } };

test('a manifest is the desired object with its type, namespace, owner, labels and hash', () => {
  const { uid } = shop.metadata;
  expect(build(deployment)).toEqual({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: {
      name: 'books',
      namespace: 'retail',
      labels: {
        app: 'books',
        'crdsmith/operator': 'shops',
        'crdsmith/controller': 'shop',
        'crdsmith/dependent': 'server',
        'crdsmith/owner-uid': uid,
      },
      // Clusters store this hash. If it changes, an upgrade of crdsmith writes to every dependent.
      annotations: { 'crdsmith/hash': '3362b63ee1191e68' },
      ownerReferences: [expect.objectContaining({ kind: 'Shop', name: 'books', uid, controller: true })],
    },
    spec: deployment.spec,
  });
});

test("a copy of a stored object loses the server's fields, its controller and the runtime's annotations", () => {
  const other = { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'other' };
  const metadata = {
    ...stored.applied.metadata,
    namespace: 'retail',
    labels: { app: 'books', 'crdsmith/owner-uid': 'other' },
    annotations: { 'crdsmith/hash': 'old', 'crdsmith/owner': '{}', 'crdsmith/key': 'a' },
    ownerReferences: [{ ...other, controller: true }],
    finalizers: [],
  };
  expect(build({ ...deployment, metadata, status: { replicas: 2 } })).toEqual(build(deployment));
});

test('other owners stay, and a finalizer is listed once', () => {
  const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'other' };
  const { metadata } = build(withMetadata({ ownerReferences: [owner], finalizers: ['a.io/x', 'a.io/x'] }));
  expect(metadata.ownerReferences?.map(({ uid }) => uid)).toEqual(['other', shop.metadata.uid]);
  expect(metadata).toHaveProperty('finalizers', ['a.io/x']);
});

test("a Secret's stringData becomes data, and wins over it", () => {
  const desired = { data: { user: 'YQ==', password: 'b2xk' }, stringData: { password: 'new' } };
  const manifest = build(desired, { spec: { kind: Secret } });
  expect(manifest.data).toEqual({ user: 'YQ==', password: 'bmV3' });
  expect(manifest).not.toHaveProperty('stringData');
});

describe('the hash', () => {
  const hashOf = (spec: unknown) => build({ ...deployment, spec }).metadata.annotations['crdsmith/hash'];
  const reversed = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(reversed);
    if (!isFields(value)) return value;
    const entries = Object.entries(value).map(([key, x]) => [key, reversed(x)]);
    return Object.fromEntries(entries.reverse());
  };

  test('ignores the order of keys, and fields that are undefined', () => {
    expect(hashOf(reversed({ ...deployment.spec, paused: undefined }))).toBe(hashOf(deployment.spec));
  });

  test('changes when a field is changed or dropped', () => {
    expect(hashOf({ ...deployment.spec, replicas: 3 })).not.toBe(hashOf(deployment.spec));
    expect(hashOf({ ...deployment.spec, replicas: undefined })).not.toBe(hashOf(deployment.spec));
  });
});

describe('the name', () => {
  const nameOf = (metadata: Fields, target: Partial<ManifestTarget> = {}) =>
    build(withMetadata(metadata), target).metadata.name;

  test('is by default made of the primary, the dependent and the key', () => {
    expect(nameOf({})).toBe('books-server');
    expect(nameOf({}, { key: 'eu' })).toBe('books-server-eu');
  });

  test('that the runtime chose survives a rename of the dependent, but not a move to another namespace', () => {
    expect(nameOf({}, { existing: [named('books-frontend')] })).toBe('books-frontend');
    expect(nameOf({}, { existing: [named('books-frontend', 'other')] })).toBe('books-server');
  });

  test('that the author gives wins over an existing object and a leftover', () => {
    expect(nameOf({ name: 'mine' }, { existing: [named('books-frontend')], leftover: 'old' })).toBe('mine');
  });

  test('from generateName is the same on a retry, and new for a primary that was made again', () => {
    const first = nameOf({ generateName: 'run-' });
    const again = { ...shop, metadata: { ...shop.metadata, uid: 'another' } };
    expect(first).toMatch(/^run-[0-9a-f]{8}$/);
    expect(nameOf({ generateName: 'run-' }, { existing: [named('other-prefix')] })).toBe(first);
    expect(nameOf({ generateName: 'run-' }, { primary: again })).not.toBe(first);
    expect(nameOf({ generateName: 'run-' }, { primary: again, leftover: first })).toBe(first);
  });

  test('is legal for a Service and differs by key, whatever the keys are', () => {
    const keys = fc.uniqueArray(fc.string({ unit: 'grapheme', minLength: 1, maxLength: 80 }), { maxLength: 5 });
    const property = fc.property(keys, (list) => {
      const names = list.map((key) => nameOf({}, { key, spec: { kind: Service, many: true } }));
      for (const name of names) expect(name).toMatch(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/);
      expect(new Set(names).size).toBe(list.length);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('the owner', () => {
  test.for<[string, Fields, ManifestTarget['spec']]>([
    ['in another namespace', { namespace: 'edge' }, { kind: Deployment, namespace: 'any' }],
    ['without a namespace', {}, { kind: ClusterRole }],
    ['that is retained', {}, { kind: Deployment, onDelete: 'retain' }],
  ])('of an object %s is in an annotation, out of reach of the garbage collector', ([, metadata, spec]) => {
    const manifest = build(withMetadata(metadata), { spec });
    expect(manifest.metadata.ownerReferences).toBeUndefined();
    expect(boundOwner(manifest as unknown as AnyObject)).toEqual({ key: 'retail/books', uid: shop.metadata.uid });
  });

  test('is a reference in any namespace if the primary has none', () => {
    const { metadata } = build(withMetadata({ namespace: 'edge' }), { primary: clusterWideShop });
    expect(metadata.ownerReferences).toHaveLength(1);
  });
});

test("an object of a set records its key, and inherits only its primary's shard labels", () => {
  const target = { key: 'eu/1', spec: { kind: Deployment, many: true }, ownership: ownershipOf({}, 'shard=eu') };
  const { labels, annotations } = build(deployment, target).metadata;
  expect(annotations['crdsmith/key']).toBe('eu/1');
  expect(labels.shard).toBe('eu');
  expect(labels).not.toHaveProperty('team');
});

test.for<[string, Fields, Partial<ManifestTarget>]>([
  ['Set "namespace: any"', { namespace: 'edge' }, {}],
  ['must set metadata.namespace', {}, { primary: clusterWideShop }],
  ["match the dependent's selector", { labels: { tier: 'db' } }, { spec: { kind: Deployment, selector: 'tier=web' } }],
])('an object that the operator could not watch is a terminal error: %s', ([message, metadata, target]) => {
  expect(() => build(withMetadata(metadata), target)).toThrow(TerminalError);
  expect(() => build(withMetadata(metadata), target)).toThrow(message);
});
