import { existsSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Deployment } from 'crdsmith/kinds';
import { eventually, startCluster } from 'crdsmith/testing';
import { expect, test, vi } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { findBinaries } from '../../testkit/cluster/binaries.js';
import { node, Program, run } from '../setup/program.js';
import { scratchFolder } from '../setup/scratch-folder.js';

test.for(['SIGINT', 'SIGKILL'] as const)(
  'no process or file outlives a test process that gets %s',
  async (signal, { onTestFinished }) => {
    const script = "import { startCluster } from 'crdsmith/testing'; console.log((await startCluster()).kubeconfig);";
    const program = new Program([node, '--input-type=module', '-e', script], onTestFinished);
    await eventually(() => expect(program.stdout).toContain('kubeconfig'), 120_000);
    const folder = dirname(program.stdout.trim());
    const running = async () =>
      (await run(['ps', '-A', '-ww', '-o', 'args'])).split('\n').filter((line) => line.includes(folder));
    expect((await running()).length).toBeGreaterThan(2);
    program.child.kill(signal);
    await eventually(async () => {
      expect(await running()).toEqual([]);
      expect(existsSync(folder), 'the folder exists').toBe(false);
    });
  },
);

test('without a controller manager, workloads are marked ready, and it says so', async ({ onTestFinished }) => {
  const [folder, { etcd, apiServer }] = [scratchFolder(onTestFinished), await findBinaries()];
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
