import { describe, expect, test } from 'vitest';
import type { AnyObject, ManagedFieldsEntry } from '../../runtime/kube/object.js';
import {
  entriesAfterTakeOver,
  hasFormerManager,
  isFirstApply,
  originsIn,
} from '../../runtime/ownership/field-managers.js';
import { fieldsOf, setAt } from '../../runtime/ownership/field-set.js';
import { podSteps, stored, webSteps } from './fixtures/deployments.js';
import { deployment, manager, ownershipOf } from './fixtures/shop.js';

const ownership = ownershipOf();
const renamed = ownershipOf({ name: 'Store', formerly: ['Shop'] });
const replacing = ownershipOf({ replaces: { fieldManagers: ['kubectl-create'] } });

const entriesOf = ({ metadata }: AnyObject) => metadata.managedFields!;

function withEntries(object: AnyObject, change: Partial<ManagedFieldsEntry>): AnyObject {
  const managedFields = entriesOf(object).map((entry) => ({ ...entry, ...change }));
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

describe('a former manager', () => {
  test("is the controller's earlier name, or the operator that it replaces", () => {
    expect(hasFormerManager(stored.applied, renamed)).toBe(true);
    expect(hasFormerManager(stored.createdByHand, replacing)).toBe(true);
  });

  test('is neither the present name nor a stranger', () => {
    expect(hasFormerManager(stored.meshed, replacing)).toBe(false);
  });

  test('does not count for what it wrote to the status', () => {
    expect(hasFormerManager(withEntries(stored.createdByHand, { subresource: 'status' }), replacing)).toBe(false);
  });
});

test('an apply is the first unless we have applied under some name', () => {
  expect(isFirstApply(stored.createdByHand, ownership)).toBe(true);
  expect(isFirstApply(withEntries(stored.applied, { operation: 'Update' }), ownership)).toBe(true);
  expect(isFirstApply(stored.applied, ownership)).toBe(false);
  expect(isFirstApply(stored.applied, renamed)).toBe(false);
});

describe('a part that is not desired', () => {
  const originOf = (steps: string[], entries = entriesOf(stored.meshed)) =>
    originsIn(entries, stored.meshed, ownership)({ steps });
  const sharedLabel = ['f:metadata', 'f:labels', 'f:app'];
  const defaulted = [...webSteps, 'f:imagePullPolicy'];

  test('was dropped if we alone applied it', () => {
    expect(originOf([...webSteps, 'f:readinessProbe'])).toBe('dropped');
  });

  test('is foreign if another manager added it, or applied it too', () => {
    expect(originOf([...podSteps, 'f:containers', 'k:{"name":"proxy"}'])).toBe('foreign');
    expect(originOf(sharedLabel)).toBe('foreign');
  });

  test('was dropped if we share it only with the creator of an adopted object', () => {
    expect(originOf(sharedLabel, [...entriesOf(stored.createdByHand), ...entriesOf(stored.applied)])).toBe('dropped');
  });

  test('is unowned if the server defaulted it, unless the object has no record at all', () => {
    expect(originOf(defaulted)).toBe('unowned');
    expect(originOf(defaulted, [])).toBe('foreign');
  });
});

describe('taking an object over', () => {
  test("changes nothing where there are only our entry and strangers'", () => {
    expect(entriesAfterTakeOver(stored.meshed, entriesOf(stored.meshed), ownership, undefined)).toBeUndefined();
  });

  test('removes a former manager, and keeps strangers as they are', () => {
    const entries = entriesAfterTakeOver(stored.meshed, entriesOf(stored.meshed), renamed, undefined)!;
    expect(entries.map((entry) => entry.manager)).toEqual(['mesh', 'shops/store']);
    expect(entries[0]).toEqual(entriesOf(stored.meshed).find((entry) => entry.manager === 'mesh'));
  });

  test('never leaves an empty list, which the server would take for no change', () => {
    const live = stored.createdByHand;
    expect(entriesAfterTakeOver(live, entriesOf(live), replacing, undefined)).toMatchObject([
      { manager, operation: 'Apply', apiVersion: 'apps/v1' },
    ]);
  });

  test('takes from its creator what a fresh object has too, and leaves what the creator chose', () => {
    const live = stored.createdByHand;
    const entries = entriesAfterTakeOver(live, entriesOf(live), ownership, {
      desired: deployment,
      fresh: stored.applied,
    })!;
    const creators = fieldsOf(entries.filter((entry) => entry.manager === 'kubectl-create'));
    expect(setAt(fieldsOf(entriesOf(live)), [...webSteps, 'f:imagePullPolicy'])).toBeDefined();
    expect(creators).toEqual({
      'f:metadata': { 'f:labels': { 'f:team': {} } },
      'f:spec': { 'f:revisionHistoryLimit': {} },
    });
  });

  test('leaves what was written through a subresource', () => {
    const live = withEntries(stored.createdByHand, { subresource: 'scale' });
    const made = { desired: deployment, fresh: stored.applied };
    expect(entriesAfterTakeOver(live, entriesOf(live), ownership, made)).toBeUndefined();
  });
});
