// This file is yours: crdsmith wrote it once, and never touches it again.
import type { Desired } from 'crdsmith';
import { checkOperator } from 'crdsmith/testing';
import { test } from 'vitest';
import { definition } from '../../controllers.gen.js';
import { Ledger } from './model.gen.js';

/** The least that the schema allows. Replace it with one that exercises your code. */
const sample: Desired<Ledger> = {
  spec: {},
};

test('Ledger converges, stays quiet, repairs, survives crashes and cleans up', { timeout: 600_000 }, async () => {
  // List the objects that the sample refers to under `given`.
  await checkOperator(definition, { kind: Ledger, sample, given: [] });
});
