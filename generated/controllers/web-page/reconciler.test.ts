// This file is yours: crdsmith wrote it once, and never touches it again.
import type { Desired } from 'crdsmith';
import { checkOperator } from 'crdsmith/testing';
import { test } from 'vitest';
import { definition } from '../../controllers.gen.js';
import { WebPage } from './model.gen.js';

const sample: Desired<WebPage> = { spec: { html: '<h1>Hello</h1>', hosts: ['hello.example.com'] } };

test('WebPage converges, stays quiet, repairs, survives crashes and cleans up', { timeout: 600_000 }, async () => {
  await checkOperator(definition, { kind: WebPage, sample, workloads: true });
});
