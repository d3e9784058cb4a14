// This file is yours: crdsmith wrote it once, and never touches it again.
import type { Desired } from 'crdsmith';
import { checkOperator } from 'crdsmith/testing';
import { test } from 'vitest';
import { definition } from '../../controllers.gen.js';
import { StreamCluster } from './model.gen.js';

const sample: Desired<StreamCluster> = { spec: {} };

test(
  'StreamCluster converges, stays quiet, repairs, survives crashes and cleans up',
  { timeout: 600_000 },
  async () => {
    await checkOperator(definition, { kind: StreamCluster, sample, workloads: true });
  },
);
