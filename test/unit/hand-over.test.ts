import { describe, expect, test } from 'vitest';
import { TerminalError } from '../../runtime/authoring/outcome.js';
import {
  splitHandedOver,
  withInitialValues,
  withPresentValues,
} from '../../runtime/dependents/kubernetes/hand-over.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { appliedFields } from '../../runtime/ownership/field-managers.js';
import { stored } from './fixtures/deployments.js';
import { deployment, ownershipOf } from './fixtures/shop.js';

const { kept, handedOver } = splitHandedOver(deployment, ['spec.replicas']);

test('a field that is handed over leaves the manifest, and all else stays', () => {
  expect(kept).toEqual({ ...deployment, spec: { ...deployment.spec, replicas: undefined } });
});

test('a key with a dot is handed over in brackets', () => {
  const secret = { data: { 'tls.crt': 'YQ==', 'ca.crt': 'Yg==' } };
  expect(splitHandedOver(secret, ['data["tls.crt"]']).kept).toEqual({ data: { 'ca.crt': 'Yg==' } });
});

test('a field that desired() does not set gets no empty parent, which would be applied', () => {
  const split = splitHandedOver(deployment, ['spec.strategy.type', 'metadata.annotations.revision']);
  expect(split.kept).toEqual(deployment);
  expect(withInitialValues(split.kept, split.handedOver)).toEqual(deployment);
});

test.for(
  [
    'spec.replicas',
    [''],
    [7],
    ['spec..replicas'],
    ['spec.template.spec.containers[0].image'],
    ['metadata.name'],
    ['metadata.labels'],
  ].map((paths) => ({ paths })),
)('$paths from handOver() is a terminal error', ({ paths }) => {
  expect(() => splitHandedOver(deployment, paths)).toThrow(TerminalError);
});

describe('a new object', () => {
  test('starts with the desired value', () => {
    expect(withInitialValues(kept, handedOver)).toEqual(deployment);
  });

  test.for([7, 0])('keeps the %i replicas of the object that it replaces', (replicas) => {
    const predecessor = { ...stored.edited, spec: { replicas } };
    expect(withInitialValues(kept, handedOver, predecessor)).toHaveProperty('spec.replicas', replicas);
  });
});

describe('an update', () => {
  const raised = splitHandedOver({ ...deployment, spec: { ...deployment.spec, replicas: 5 } }, ['spec.replicas']);
  const update = (live: AnyObject) =>
    withPresentValues(raised.kept, raised.handedOver, live, appliedFields(live, ownershipOf()));

  test('repeats the stored value while the field is still ours, whatever is desired now', () => {
    expect(update(stored.applied)).toEqual(deployment);
  });

  test('leaves the field out once an autoscaler has set it', () => {
    expect(update(stored.edited)).toEqual(kept);
  });
});
