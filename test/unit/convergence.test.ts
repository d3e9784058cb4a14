import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Fights } from '../../runtime/dependents/kubernetes/fights.js';
import { findCollisions } from '../../runtime/dependents/kubernetes/update/collisions.js';
import { exceedsQuota, fitsInPlaceOf } from '../../runtime/dependents/kubernetes/update/quota.js';
import {
  merged,
  pathOf,
  surplusOf,
  without,
  type Surplus,
} from '../../runtime/dependents/kubernetes/update/surplus.js';
import { collidesInTemplate } from '../../runtime/dependents/kubernetes/update/template-collisions.js';

const seeded = { seed: 1, numRuns: 300 };

describe('merging as an apply does', () => {
  const port = (number: number, protocol: string) => ({
    [`k:{"port":${number},"protocol":"${protocol}"}`]: { 'f:name': {} },
  });
  const shape = { 'f:ports': { ...port(53, 'UDP'), ...port(81, 'TCP') }, 'f:selector': {} };
  const stored = {
    ports: [
      { name: 'dns', port: 53, protocol: 'UDP' },
      { name: 'http', port: 81, protocol: 'TCP' },
    ],
    selector: { app: 'old', tier: 'web' },
    type: 'ClusterIP',
  };
  const desired = { ports: [{ name: 'tcp', port: 53 }], selector: { app: 'new' } };

  test('a port without a protocol is not the UDP one, and an atomic map is replaced', () => {
    expect(merged(stored, desired, shape)).toEqual({
      ...stored,
      ports: [...stored.ports, ...desired.ports],
      selector: { app: 'new' },
    });
  });

  test('the surplus is all that is not desired, and removing it leaves what is', () => {
    const all = merged(stored, desired, shape);
    const surplus = surplusOf(all, desired, shape);
    expect(surplus.map(pathOf)).toEqual(['ports[0]', 'ports[1]', 'type']);
    expect(without(all, surplus, () => false)).toEqual(desired);
  });
});

test('the search for collisions removes exactly the parts that collide', async () => {
  const parts = Array.from({ length: 24 }, (_, i): Surplus => ({
    keys: ['spec', `group${i % 3}`, i],
    steps: [],
    value: i,
  }));
  await fc.assert(
    fc.asyncProperty(fc.subarray(parts, { minLength: 1 }), async (colliding) => {
      const accepts = async (removed: readonly Surplus[]) => colliding.every((part) => removed.includes(part));
      expect(new Set(await findCollisions(parts, ['spec.group1[4].name'], accepts))).toEqual(new Set(colliding));
    }),
    seeded,
  );
  expect(await findCollisions(parts, ['spec'], async () => false)).toBeUndefined();
});

test('a fight is free five times, then waits twice as long each time, and is forgotten after a truce', () => {
  const fights = new Fights();
  const waits: number[] = [];
  let now = 0;
  for (let round = 0; round < 16; round++) {
    waits.push(fights.holdBack('id', now)?.ms ?? 0);
    fights.repaired('id', 'why', (now += waits.at(-1)!));
  }
  expect(waits.map((ms) => ms / 1000)).toEqual([0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  fights.repaired('id', 'why', (now += 601_000));
  expect(fights.holdBack('id', now)).toBeUndefined();
});

test.for([
  ['pods=1,requests.memory=512Mi', true],
  ['pods=1,requests.memory=513Mi', false],
  ['pods=2', false],
] as const)('a new object that asks for %s fits in place of the old one: %s', ([requested, fits]) => {
  const refusal = (amounts: string) =>
    `pods "a" is forbidden: exceeded quota: q, requested: ${amounts}, used: pods=3,requests.memory=1536Mi, limited: pods=3,requests.memory=1536Mi (403)`;
  expect(exceedsQuota(refusal(requested))).toBe(true);
  expect(fitsInPlaceOf(refusal(requested), refusal('pods=1,requests.memory=512Mi'))).toBe(fits);
});

test("union members and port names that collide in a StatefulSet's template are known without the server", () => {
  const container = {
    name: 'main',
    ports: [{ name: 'http', containerPort: 80 }],
    env: [{ name: 'A', value: '1' }],
    readinessProbe: { httpGet: { port: 80 } },
  };
  const spec = { template: { spec: { containers: [container], volumes: [{ name: 'v', configMap: { name: 'a' } }] } } };
  const manifest = {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: 'a', labels: {}, annotations: {}, ownerReferences: undefined },
    spec,
  };
  const collides = (path: (string | [string])[], value: unknown = {}) => {
    const all = ['spec', 'template', 'spec', ...path];
    const keys = all.map((x) => (Array.isArray(x) ? 0 : x));
    const steps = all.map((x) => (Array.isArray(x) ? `k:{"name":"${x[0]}"}` : `f:${x}`));
    return collidesInTemplate(manifest, { keys, steps, value });
  };
  expect(collides(['volumes', ['v'], 'emptyDir'])).toBe(true);
  expect(collides(['volumes', ['v'], 'configMap', 'defaultMode'])).toBe(false);
  expect(collides(['volumes', ['other']])).toBe(false);
  expect(collides(['containers', ['main'], 'env', ['A'], 'valueFrom'])).toBe(true);
  expect(collides(['containers', ['main'], 'readinessProbe', 'exec'])).toBe(true);
  expect(collides(['containers', ['main'], 'readinessProbe', 'periodSeconds'])).toBe(false);
  expect(collides(['containers', ['main'], 'ports', ['http']], { name: 'http', containerPort: 81 })).toBe(true);
  expect(collides(['containers', ['main'], 'ports', ['mesh']], { name: 'mesh', containerPort: 81 })).toBe(false);
});
