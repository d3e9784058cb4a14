import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Client } from 'crdsmith';
import type { FaultProxy } from 'crdsmith/testing';
import type { TestContext } from 'vitest';
import { ApiClient } from '../../../runtime/client/api-client.js';
import { loadKubeConfig } from '../../../runtime/client/kubeconfig.js';
import { Transport } from '../../../runtime/client/transport.js';
import { createLogger } from '../../../runtime/telemetry/log.js';
import { writeKubeconfig, type KubeconfigParts } from '../../../testkit/cluster/kubeconfig-file.js';
import type { Scene } from './scene.js';

type OnFinished = TestContext['onTestFinished'];

export const bundle = resolve('dist/operator.mjs');
export const cli = resolve('lib/cli/main.js');

/** A folder that is removed when the test ends. */
export function scratch(onFinished: OnFinished): string {
  const folder = mkdtempSync(join(tmpdir(), 'crdsmith-test-'));
  onFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A Node process, with all that it has printed. */
export class Program {
  readonly child: ChildProcess;
  readonly exited: Promise<number | null>;
  stdout = '';
  stderr = '';

  constructor(args: string[], onFinished: OnFinished, options: { env?: object; cwd?: string } = {}) {
    this.child = spawn(process.execPath, args, {
      cwd: options.cwd,
      env: { ...process.env, KUBECONFIG: '/nonexistent', ...options.env },
    });
    this.child.stdout!.on('data', (chunk) => (this.stdout += chunk));
    this.child.stderr!.on('data', (chunk) => (this.stderr += chunk));
    this.exited = once(this.child, 'close').then(([code]) => code);
    onFinished(() => void this.child.kill('SIGKILL'));
  }
}

/** The flags that confine the example's bundle to a scene, through a proxy. */
export function sceneFlags(t: Scene, onFinished: OnFinished, proxy: FaultProxy = t.proxy): string[] {
  const path = join(scratch(onFinished), 'kubeconfig');
  const { token } = loadKubeConfig(t.cluster).getCurrentUser()!;
  writeKubeconfig(path, {
    cluster: { server: proxy.url, 'insecure-skip-tls-verify': true },
    user: { token },
    namespace: t.namespace,
  });
  return ['--kubeconfig', path, '--namespaces', t.namespace];
}

/** A client that reads its kubeconfig from a file, as an operator's does. */
export function clientFor(parts: KubeconfigParts, onFinished: OnFinished, requestTimeout?: number): Client {
  const kubeconfig = join(scratch(onFinished), 'kubeconfig');
  writeKubeconfig(kubeconfig, parts);
  const transport = new Transport(loadKubeConfig({ kubeconfig }), { log: createLogger('silent'), requestTimeout });
  onFinished(() => transport.close());
  return new ApiClient(transport, { fieldManager: 'test', namespace: parts.namespace ?? 'default' }).typed;
}
