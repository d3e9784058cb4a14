import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { execFileSync } from 'node:child_process';
import { eventually } from 'crdsmith/testing';
import { expect, test } from 'vitest';
import { Program } from './setup/bundle.js';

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
