import { describe, expect, test } from 'vitest';
import type { Fields } from '../../runtime/kube/json.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { describeDrift, findDrift, isRewritten, rivalAt } from '../../runtime/ownership/field-ownership.js';
import { valueAt } from '../../runtime/ownership/field-set.js';
import { podSteps, stored, webSteps } from './fixtures/deployments.js';
import { deployment, manager, web } from './fixtures/shop.js';

function withPod(changes: Fields): Fields {
  const { template } = deployment.spec;
  return {
    ...deployment,
    spec: { ...deployment.spec, template: { ...template, spec: { ...template.spec, ...changes } } },
  };
}

const driftedPaths = (live: AnyObject, desired: Fields = deployment) =>
  findDrift(desired, live, manager).map(({ path }) => path);

describe('drift', () => {
  test('is not what the server does itself: defaults, rewritten quantities and dropped empty lists', () => {
    expect(valueAt(stored.applied, [...webSteps, 'f:resources', 'f:requests'])).toEqual({ cpu: '1', memory: '1Gi' });
    expect(driftedPaths(stored.applied)).toEqual([]);
  });

  test('is not a sidecar that another manager adds, nor a label that it shares', () => {
    expect(driftedPaths(stored.meshed)).toEqual([]);
  });

  test('is each field that someone changed or removed, with what is there now', () => {
    expect(describeDrift(findDrift(deployment, stored.edited, manager))).toEqual([
      'spec.replicas=7',
      'spec.template.spec.containers[0].image="example.com/shop:debug"',
      'spec.template.spec.containers[0].env[1]=null',
      'spec.template.spec.nodeSelector.pool="spot"',
    ]);
  });

  test('is a change in the order of variables, though it takes no field from us', () => {
    expect(driftedPaths(stored.reordered)).toEqual(['spec.template.spec.containers[0].env']);
  });

  test('is an empty object that is missing, since it selects a kind of volume', () => {
    const desired = withPod({ volumes: [{ name: 'logs', downwardAPI: {} }] });
    expect(driftedPaths(stored.applied, desired)).toEqual(['spec.template.spec.volumes[0].downwardAPI']);
  });

  test('names a missing item by the key that the server would give it', () => {
    const desired = withPod({ containers: [{ ...web, ports: [...web.ports, { containerPort: 9090 }] }] });
    expect(findDrift(desired, stored.applied, manager).map(({ steps }) => steps)).toEqual([
      [...webSteps, 'f:ports', 'k:{"containerPort":9090,"protocol":"TCP"}'],
    ]);
  });

  test('is everything in an object that we never applied, even where the values agree', () => {
    expect(driftedPaths(stored.createdByHand)).toEqual(
      expect.arrayContaining(['metadata.labels.app', 'spec.replicas', 'spec.template.spec.containers']),
    );
  });

  test('leaves out the status and the name', () => {
    const desired = { ...deployment, metadata: { ...deployment.metadata, name: 'other' }, status: { replicas: 9 } };
    expect(driftedPaths(stored.applied, desired)).toEqual([]);
  });
});

test('a map that is still ours and reads differently was rewritten, and one that someone took was not', () => {
  const rewritten = findDrift(withPod({ nodeSelector: { pool: 'Web' } }), stored.applied, manager);
  expect(rewritten.map((drift) => isRewritten(stored.applied, drift))).toEqual([true]);
  const taken = findDrift(deployment, stored.edited, manager);
  expect(taken.filter((drift) => isRewritten(stored.edited, drift))).toEqual([]);
});

describe('the rival at a place', () => {
  test('is the manager that owns it', () => {
    expect(rivalAt(stored.edited, ['f:spec', 'f:replicas'], [manager])).toBe('autoscaler');
    expect(rivalAt(stored.edited, [...podSteps, 'f:nodeSelector'], [manager])).toBe('kubectl-edit');
  });

  test.for(['autoscaler', 'kubectl-edit'])('is the last writer if the field was removed (%s)', (last) => {
    const managedFields = stored.edited.metadata.managedFields!.map((entry) =>
      entry.manager === last ? { ...entry, time: '2999-01-01T00:00:00Z' } : entry,
    );
    const object = { ...stored.edited, metadata: { ...stored.edited.metadata, managedFields } };
    expect(rivalAt(object, [...webSteps, 'f:env', 'k:{"name":"LOG"}'], [manager])).toBe(last);
  });

  test('is nobody if only we have written', () => {
    expect(rivalAt(stored.applied, ['f:spec', 'f:replicas'], [manager])).toBeUndefined();
  });
});
