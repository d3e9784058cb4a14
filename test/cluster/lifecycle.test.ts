import { copyFileSync, existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigMap, Lease } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { WebPage } from '../../generated/controllers/web-page/model.gen.js';
import type { OnFinished } from '../setup/on-finished.js';
import { bundle, node, Program } from '../setup/program.js';
import { scratchFolder } from '../setup/scratch-folder.js';
import { define } from './setup/define.js';
import { sceneFlags } from './setup/kubeconfigs.js';
import { gate, nothingHappens, test, type Scene } from './setup/scene.js';
import { Part } from './setup/test-crds.js';

describe.concurrent('start and stop', () => {
  test('after a restart in one process, timers, indexes, dependents, services and leader election all work', async ({
    t,
  }) => {
    const log: string[] = [];
    let runs = 0;
    const definition = define(t.namespace, {
      Main: {
        references: { part: { kind: 'Part', map: () => ({ name: 'p' }) } },
        dependents: {
          map: {
            kind: 'ConfigMap',
            dependsOn: 'part',
            desired: (_, { part }) => ({ data: { value: part!.spec.value } }),
          },
        },
        reconcile: async (_, { workflow }) => (await workflow(), { requeueAfter: ++runs % 3 ? 10 : undefined }),
      },
    });
    await t.widget();
    await t.create(Part, 'p', { spec: { value: 'first' } });
    const operator = await t.prepare(
      { ...definition, createServices: ({ onStop }) => (log.push('open'), onStop(() => log.push('close'))) },
      { leaderElection: true },
    );
    for (const value of ['a', 'b']) {
      runs = 0;
      await operator.start();
      await eventually(() => expect(runs).toBe(3));
      await t.patch(Part, 'p', { spec: { value } });
      await eventually(async () => expect((await t.get(ConfigMap, 'w-map'))?.data).toEqual({ value }));
      await operator.stop();
      await eventually(() => expect(t.proxy.watches).toEqual([]));
    }
    expect(log).toEqual(['open', 'close', 'open', 'close']);
  });

  test('stop() before or during start(), and either one twice, is safe', async ({ t }) => {
    const operator = await t.prepare({});
    await operator.stop();
    await Promise.all([operator.start(), operator.stop(), operator.stop()]);
    const hold = t.proxy.hold(({ path }) => path.includes('widgets'));
    const starting = operator.start();
    await hold.reached;
    await Promise.all([operator.stop(), starting]);
    expect(operator.health().ready).toBe(false);
    await Promise.all([operator.start(), operator.stop(), operator.start(), operator.start()]);
    await t.widget();
    await operator.settled();
    expect(operator.reconciles).toBe(1);
    expect(t.proxy.watches).toHaveLength(1);
  });

  test.for([60_000, 100])(
    'stop() lets a reconcile finish, or aborts it at the deadline (%i ms)',
    async (shutdownTimeout, { t }) => {
      const [entered, finish] = [gate(), gate()];
      await t.widget();
      const operator = await t.start(
        {
          reconcile: (_, { signal }) => (entered.open(), signal.addEventListener('abort', finish.open), finish.opened),
        },
        { shutdownTimeout },
      );
      await entered.opened;
      const stopping = operator.stop();
      if (shutdownTimeout > 100) await nothingHappens().then(finish.open);
      await stopping;
      expect((await t.ready())?.status).toBe(shutdownTimeout > 100 ? 'True' : undefined);
    },
  );

  test('after stop() nothing keeps a process alive, with retries, requeues and throttled Events pending', async ({
    t,
    onTestFinished,
  }) => {
    const [, kubeconfig] = sceneFlags(t, onTestFinished);
    t.proxy.refuse(429, ({ path }) => path.includes('/events'), 3600);
    for (const name of ['fails', 'requeues']) await t.create(ConfigMap, name);
    const script = `
      import { Operator, Reconciler } from 'crdsmith';
      import { ConfigMap } from 'crdsmith/kinds';
      let runs = 0, done;
      const both = new Promise((resolve) => (done = resolve));
      class Code extends Reconciler {
        reconcile({ metadata }) {
          if (++runs === 2) setTimeout(done, 300);
          if (metadata.name === 'fails') throw new Error('no');
          return { requeueAfter: 3600000 };
        }
      }
      const controllers = [{ topology: { name: 'Main', kind: ConfigMap }, parts: { reconciler: Code } }];
      const options = { kubeconfig: process.argv[1], namespaces: 'own', leaderElection: true, retry: { initial: 3600000, max: 3600000 }, rateLimit: { max: 5, per: 3600000 }, metricsBindAddress: '127.0.0.1:0' };
      const operator = new Operator({ name: 'idle', controllers }, options);
      await operator.start();
      await both;
      await operator.stop();
      console.log('stopped');`;
    const program = new Program([node, '--input-type=module', '-e', script, kubeconfig!], onTestFinished);
    expect(await program.ended).toMatchObject({ code: 0, stdout: 'stopped\n' });
  });
});

describe.concurrent('an error that nobody catches', () => {
  const program = (mistake: string, handler = '') => `
    import { run, Reconciler } from 'crdsmith';
    import { ConfigMap } from 'crdsmith/kinds';
    class Code extends Reconciler {
      reconcile() { ${mistake} }
    }
    ${handler}
    const controllers = [{ topology: { name: 'Main', kind: ConfigMap }, parts: { reconciler: Code } }];
    await run({ name: 'careless', controllers }, { leaderElection: true });`;
  const start = async (t: Scene, onFinished: OnFinished, script: string) => {
    const [, KUBECONFIG] = sceneFlags(t, onFinished);
    await t.create(ConfigMap, 'c');
    const env = { KUBECONFIG, WATCH_NAMESPACE: t.namespace };
    return new Program([node, '--input-type=module', '-e', script], onFinished, { env });
  };

  test.for([
    ["void Promise.reject(new Error('oops'));", /^Unhandled rejection: oops$/],
    ["void Promise.reject('oops');", /^Unhandled rejection: .*oops/],
    ["return new Promise(() => setTimeout(() => { throw new Error('oops'); }));", /^Uncaught exception: oops$/],
  ] as const)(
    'is logged, and ends the process with its Lease released: %s',
    async ([mistake, msg], { t, onTestFinished }) => {
      const careless = await start(t, onTestFinished, program(mistake));
      expect(await careless.ended).toMatchObject({ code: 1 });
      const lines = careless.stderr
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(lines).toContainEqual(
        expect.objectContaining({ level: 'error', msg: expect.stringMatching(msg), err: expect.anything() }),
      );
      expect((await t.get(Lease, 'careless'))?.spec?.holderIdentity).toBe('');
    },
  );

  test.for(['on', 'once'])("is left to the program's own handler (process.%s)", async (on, { t, onTestFinished }) => {
    const handler = `process.${on}('uncaughtException', () => console.log('handled'));`;
    const careless = await start(t, onTestFinished, program("void Promise.reject(new Error('oops'));", handler));
    await eventually(() => expect(careless.stdout).toContain('handled'));
    expect(await careless.stop('SIGTERM')).toMatchObject({ code: 0 });
  });
});

describe.concurrent('the bundle', () => {
  test('runs without node_modules, opens no port, logs JSON, and exits 0 on SIGTERM', async ({ t, onTestFinished }) => {
    const cwd = scratchFolder(onTestFinished);
    copyFileSync(bundle, join(cwd, 'operator.mjs'));
    await t.create(WebPage, 'p', { spec: { html: 'x' } });
    const program = new Program([node, 'operator.mjs', ...sceneFlags(t, onTestFinished)], onTestFinished, {
      cwd,
      env: { CRDSMITH_LOG_LEVEL: 'debug' },
    });
    await eventually(() => expect(program.stderr).toContain('Reconciled in'));
    const lines = program.stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines).toContainEqual(
      expect.objectContaining({
        level: 'debug',
        controller: 'WebPage',
        object: `${t.namespace}/p`,
        reconcileId: expect.any(String),
      }),
    );
    if (existsSync('/proc/net/tcp')) {
      const tables = ['tcp', 'tcp6']
        .filter((x) => existsSync(`/proc/net/${x}`))
        .flatMap((x) => readFileSync(`/proc/net/${x}`, 'utf8').split('\n'));
      const listening = tables
        .map((line) => line.trim().split(/\s+/))
        .flatMap((x) => (x[3] === '0A' ? `socket:[${x[9]}]` : []));
      const folder = `/proc/${program.child.pid}/fd`;
      const open = await eventually(() => readdirSync(folder).map((fd) => readlinkSync(join(folder, fd))));
      expect(open.filter((target) => listening.includes(target))).toEqual([]);
    }
    expect(await program.stop('SIGTERM')).toMatchObject({ code: 0 });
  });

  test.for([
    [[], 'No kubeconfig found'],
    [['--kubeconfig', 'missing'], 'Cannot read the kubeconfig missing'],
    [['--resync', '5'], 'Write a duration such as'],
    [['--namespaces', 'A_B'], "is not a namespace's name"],
  ] as const)('says what is wrong with %j, and exits 1', async ([args, message], { onTestFinished }) => {
    const program = new Program([node, bundle, ...args], onTestFinished, {
      env: { KUBECONFIG: '', KUBERNETES_SERVICE_HOST: '', HOME: scratchFolder(onTestFinished) },
    });
    expect(await program.ended).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });
});
