// This file is yours: crdsmith wrote it once, and never touches it again.
import type { Desired } from 'crdsmith';
import { checkOperator } from 'crdsmith/testing';
import { test } from 'vitest';
import { definition } from '../../controllers.gen.js';
import { StreamJob } from './model.gen.js';

const sample: Desired<StreamJob> = { spec: { clusterName: 'main', image: 'registry.example.com/word-count:1' } };
const given = [{ apiVersion: 'demo.example.com/v1', kind: 'StreamCluster', metadata: { name: 'main' }, spec: {} }];

test('StreamJob converges, stays quiet, repairs, survives crashes and cleans up', { timeout: 600_000 }, async () => {
  await checkOperator(definition, { kind: StreamJob, sample, given, workloads: true });
});
