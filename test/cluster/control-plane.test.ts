import { existsSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { execFileSync } from 'node:child_process';
import { Deployment } from 'crdsmith/kinds';
import { eventually, startCluster } from 'crdsmith/testing';
import { expect, test, vi } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { findBinaries } from '../../testkit/cluster/binaries.js';
import { Program, scratch } from './setup/bundle.js';

test.for(['SIGINT', 'SIGKILL'] as const)(
  'no process or file outlives a test process that gets %s',
  async (signal, { onTestFinished }) => {
    const script = "import { startCluster } from 'crdsmith/testing'; console.log((await startCluster()).kubeconfig);";
    const program = new Program(['--input-type=module', '-e', script], onTestFinished);
    await eventually(() => expect(program.stdout).toContain('kubeconfig'), 120_000);
    const folder = dirname(program.stdout.trim());
    const running = () =>
      execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' })
        .split('\n')
        .filter((line) => line.includes(folder));
    expect(running().length).toBeGreaterThan(2);
    program.child.kill(signal);
    await eventually(() => expect([running(), existsSync(folder)]).toEqual([[], false]));
  },
);

test('without a controller manager, workloads are marked ready, and it says so', async ({ onTestFinished }) => {
  const [folder, { etcd, apiServer }] = [scratch(onTestFinished), await findBinaries()];
  for (const program of [etcd, apiServer]) symlinkSync(program, join(folder, basename(program)));
  vi.stubEnv('KUBEBUILDER_ASSETS', folder);
  const printed = vi.spyOn(console, 'error').mockReturnValue();
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  const cluster = await startCluster({ crds: 'crds', workloads: true });
  onTestFinished(() => cluster.stop());
  expect(printed).toHaveBeenCalledWith(expect.stringContaining('just marked ready'));
  expect(() => cluster.kubelet).toThrow('no kube-controller-manager');

  await cluster.apply('samples');
  await (await cluster.startOperator(definition)).settled();
  expect((await cluster.client.get(Deployment, { name: 'hello-server' }))?.status?.availableReplicas).toBe(1);
});
