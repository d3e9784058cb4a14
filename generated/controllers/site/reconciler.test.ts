// This file is yours: crdsmith wrote it once, and never touches it again.
import type { Desired } from 'crdsmith';
import { checkOperator } from 'crdsmith/testing';
import { test } from 'vitest';
import { definition } from '../../controllers.gen.js';
import { Site } from './model.gen.js';

const sample: Desired<Site> = { spec: { pages: [{ name: 'intro', html: '<h1>Intro</h1>' }] } };

test('Site converges, stays quiet, repairs, survives crashes and cleans up', { timeout: 600_000 }, async () => {
  await checkOperator(definition, { kind: Site, sample, workloads: true });
});
