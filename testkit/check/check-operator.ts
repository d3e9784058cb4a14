import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { OperatorDefinition } from '../../runtime/authoring/definition.js';
import { messageOf } from '../../runtime/kube/errors.js';
import { field, type Fields } from '../../runtime/kube/json.js';
import type { Kind } from '../../runtime/kube/kind.js';
import type { Desired, DesiredMeta } from '../../runtime/kube/object.js';
import { readManifests, type Manifests } from '../cluster/manifests.js';
import { startCluster, type TestCluster } from '../cluster/test-cluster.js';
import { eventually } from '../eventually.js';
import { anonymous, type EndState } from './end-state.js';
import { checkDeletion, checkEdit, objectOf } from './repairs.js';
import { SampleDriver } from './sample-driver.js';
import { Succession } from './succession.js';
import { watchUidReads } from './uid-watch.js';

/** What to check an operator with. */
export interface CheckOptions<T, Services = unknown> {
  readonly kind: Kind<T>;
  /** The primary. It is put in a namespace of its own, and named `sample` unless it has a name. */
  readonly sample: NoInfer<Desired<T>>;
  /** What has to exist beside it, such as the objects that it refers to. */
  readonly given?: Manifests;
  /** Fields that are random by design: `data.password`, `Secret data.password`, or a pattern for `Kind ns/name path`. */
  readonly ignore?: readonly (string | RegExp)[];
  /** Returns, as JSON, what exists outside the cluster, so that it is compared and checked for leftovers too. */
  readonly outside?: () => unknown;
  /** Used in place of what `services.ts` makes. */
  readonly services?: Services;
  /** Other operators' kinds to give a `Ready` condition, as workloads are marked ready. */
  readonly markReady?: readonly Kind<unknown>[];
  /** Set it to false if the sample is not meant to become `Ready`. */
  readonly ready?: boolean;
  /** A cluster that has the CRDs. By default one is started, with those in `crds/`. */
  readonly cluster?: TestCluster;
  /** Has the cluster that is started run workloads, as `startCluster` does. A given `cluster` is used as it is. */
  readonly workloads?: boolean;
  /** Set it to false if the operator is not meant to survive a restore from backup or an orphan deletion. */
  readonly restores?: boolean;
  /** Gets a line for each check that was skipped, and for each doubt that is no failure. By default they are printed. */
  readonly onWarning?: (message: string) => void;
  /** How long each step may take, in milliseconds. The default is 30 s. */
  readonly timeout?: number;
}

async function step<T>(name: string, run: () => Promise<T>): Promise<T> {
  try {
    return await run();
  } catch (error) {
    throw new Error(`checkOperator: "${name}" failed:\n${messageOf(error).replace(/^/gm, '  ')}`);
  }
}

async function converge(driver: SampleDriver, mustBeReady: boolean): Promise<void> {
  await driver.create();
  await driver.settle();
  await eventually(async () => {
    await driver.settle();
    const primary = await driver.primary();
    const conditions = (field(primary?.status, 'conditions') ?? []) as Fields[];
    const nodes = primary ? driver.lastReconciles(primary).flatMap((note) => note.nodes ?? []) : [];
    const [reason] = [
      ...conditions.flatMap(({ type, status, message }) =>
        type === 'Ready' && status !== 'True' ? String(message) : [],
      ),
      ...nodes.flatMap(({ name, state, reason }) => (reason && state !== 'inactive' ? `${name}: ${reason}` : [])),
    ];
    if (!mustBeReady || reason === undefined) return;
    throw new Error(
      `The sample is not Ready: ${reason}\nAdd what it needs to \`given\` or \`markReady\`, or pass \`ready: false\`.`,
    );
  }, driver.setting.timeout);
}

async function checkDependents(driver: SampleDriver, expected: EndState): Promise<void> {
  const { definition, kind, outside, warn } = driver.setting;
  for (const controller of definition.controllers.filter(({ topology }) => topology.kind.kind === kind.kind)) {
    for (const [name, spec] of Object.entries(controller.topology.dependents ?? {})) {
      if (spec.retired) continue;
      if (spec.external) {
        if (!outside) warn(`Skipped the external dependent ${name}: pass \`outside\` to have it compared.`);
      } else if (!(await objectOf(driver, { name, spec, controller }))) {
        warn(`Skipped the edit and the deletion of ${name}: it has no object for this sample.`);
      } else {
        await step(`handles an edit of ${name}`, () => checkEdit(driver, { name, spec, controller }, expected));
        await step(`handles the deletion of ${name}`, () =>
          checkDeletion(driver, { name, spec, controller }, expected),
        );
      }
    }
  }
}

/** Has the sample made and deleted again and again, with a crash at each of the writes that this took the first time. */
async function checkCrashes(
  driver: SampleDriver,
  expected: EndState,
  creating: number,
  deleting: number,
): Promise<void> {
  const phases = [
    { verb: 'converges', writes: creating, action: () => driver.create(), done: () => driver.expectState(expected) },
    { verb: 'cleans up', writes: deleting, action: () => driver.remove(), done: () => driver.expectNothingLeft() },
  ];
  let missed = 0;
  for (const at of ['request', 'response'] as const) {
    for (let n = 0; n < Math.max(creating, deleting); n++) {
      const moment =
        at === 'request' ? `that follows ${n} ${n === 1 ? 'write' : 'writes'}` : `before the answer to write ${n + 1}`;
      for (const { verb, writes, action, done } of phases) {
        const name = `${verb} after a crash ${moment}`;
        const crashed = await step(name, () => driver.crashAfter(n, at, action, done));
        if (!crashed && n < writes) missed++;
      }
    }
  }
  const planned = 2 * (creating + deleting);
  if (planned === 0) driver.setting.warn('Skipped the crashes: the operator wrote nothing for this sample.');
  if (missed > 0)
    driver.setting.warn(`Skipped ${missed} of ${planned} crashes: those runs ended with fewer writes than the first.`);
}

/** Comes last, since code that names what it makes after a uid leaves things outside that no later step could expect. */
async function checkSuccession(driver: SampleDriver, expected: EndState): Promise<void> {
  const { cluster, warn, readsUid } = driver.setting;
  const succession = new Succession(driver, expected);
  await step('converges again', () => driver.create().then(() => driver.expectState(expected)));
  if (cluster.hasGarbageCollector) await step('takes over after an orphan deletion', () => succession.orphan());
  else warn('Skipped the orphan deletion: this cluster has no garbage collector.');
  await step('survives a restore while it is stopped', () => succession.restore());
  await step('survives a restore that brings the primary last', () => succession.restore('ownersLast'));
  await step('survives a restore that brings the primary first', () => succession.restore('ownersFirst'));
  await step('cleans up after a restore', () =>
    driver.remove().then(() => driver.expectNothingLeft({ outside: !readsUid() })),
  );
}

async function runSteps(driver: SampleDriver, mustBeReady: boolean, restores: boolean): Promise<void> {
  const { operator, proxy, warn } = driver.setting;
  const writesOf = async (run: () => Promise<void>): Promise<number> => {
    const before = proxy.writes.length;
    await run();
    return proxy.writes.length - before;
  };
  const remove = (): Promise<void> => driver.remove().then(() => driver.expectNothingLeft());

  await step('starts', () => driver.settle().then(() => driver.noteLasting()));
  const creating = await step('converges', () => writesOf(() => converge(driver, mustBeReady)));
  const expected = await driver.endState();
  // A time of day in a desired object has to have moved on.
  await delay(1000);
  await step('writes nothing once converged', () => driver.expectSilence(() => operator.resync()));
  await step('writes nothing after a restart', () =>
    driver.expectSilence(() => operator.stop().then(() => operator.start())),
  );
  await checkDependents(driver, expected);
  const deleting = await step('leaves nothing behind', () => writesOf(remove));

  await checkCrashes(driver, expected, creating, deleting);

  const heal = proxy.delay(300, ({ watch }) => watch);
  await step('converges with delayed watches', () => driver.create().then(() => driver.expectState(expected)));
  await step('cleans up with delayed watches', remove);
  heal();

  if (restores) await checkSuccession(driver, expected);
  else warn('Skipped the restores and the orphan deletion, as `restores: false` asks.');
}

/**
 * Checks on a real API server, under the generated RBAC, that an operator converges, stays quiet, repairs its
 * dependents, ends up the same after a crash at each of its writes or with slow watches, loses nothing in a restore,
 * and leaves nothing behind. It rejects with the step that failed and the difference, and warns of what it skipped.
 */
export async function checkOperator<T, S>(
  definition: OperatorDefinition<S>,
  options: CheckOptions<T, NoInfer<S>>,
): Promise<void> {
  const { kind, services, ignore = [], markReady = [], outside, ready = true, timeout = 30_000 } = options;
  const { restores = true, onWarning = (message) => console.warn(`checkOperator: ${message}`) } = options;
  const warnings = new Set<string>();
  let readsUid = false;
  const watched = watchUidReads(definition, () => (readsUid = true));
  const cluster =
    options.cluster ?? (await startCluster({ crds: existsSync('crds') ? 'crds' : [], workloads: options.workloads }));
  const proxy = await cluster.startProxy();
  if (options.workloads && !cluster.runsWorkloads)
    warnings.add('Skipped running the workloads: this cluster just marks them ready.');
  let operator;
  try {
    const namespace = await cluster.createNamespace();
    const given = await step('applies the given objects', () =>
      cluster.installer.apply(readManifests(options.given ?? []), namespace),
    );
    const namespaces = kind.namespaced ? undefined : 'all';
    const retry = { initial: 50, max: 500 };
    operator = await step('starts', () =>
      cluster.startOperator(watched, { namespace, namespaces, proxy, services, retry }),
    );
    const metadata = {
      name: 'sample',
      ...(field(options.sample, 'metadata') as DesiredMeta | undefined),
      namespace: kind.namespaced ? namespace : undefined,
    };
    const sample = { ...options.sample, metadata };
    const uids = new Set(given.map((object) => object.metadata.uid));
    await runSteps(
      new SampleDriver({
        definition,
        cluster,
        proxy,
        operator,
        kind,
        sample,
        given: uids,
        ignore,
        outside,
        markReady,
        timeout,
        warn: (message) => void warnings.add(anonymous(message)),
        readsUid: () => readsUid,
      }),
      ready,
      restores,
    );
  } finally {
    await operator?.crash();
    await (options.cluster ? proxy.close() : cluster.stop());
    for (const message of warnings) onWarning(message);
  }
}
