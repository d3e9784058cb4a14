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

/** The options of {@link checkOperator}. */
export interface CheckOptions<T, Services = unknown> {
  /** The kind of the sample: the primary kind of the controller to check. */
  readonly kind: Kind<T>;
  /** The primary to create. It is put in a new namespace, and named `sample` unless it has a name. */
  readonly sample: NoInfer<Desired<T>>;
  /**
   * Objects to apply first, such as those that the sample refers to. Those that name no namespace go into the sample's.
   * They stay to the end, so leave out any that would hold up the sample's cleanup.
   */
  readonly given?: Manifests;
  /**
   * Fields that are random by design, and so may differ between runs. Give a path such as `status.id`, a kind and a
   * path such as `Secret data.password`, or a RegExp to match against `Kind namespace/name path`. UUIDs are ignored
   * anyway.
   */
  readonly ignore?: readonly (string | RegExp)[];
  /**
   * Returns what exists outside the cluster, as JSON or a promise of it. That is then compared between runs and checked
   * for leftovers too. Without it, external dependents are not checked.
   */
  readonly outside?: () => unknown;
  /** Becomes {@link Context.services}, as for a fake. `createServices` is then not called. */
  readonly services?: Services;
  /** Kinds whose own operator does not run in the test, such as `[Certificate]`. Their objects are marked `Ready`. */
  readonly markReady?: readonly Kind<unknown>[];
  /**
   * Whether the sample has to become `Ready`.
   *
   * @defaultValue `true`
   */
  readonly ready?: boolean;
  /**
   * A cluster to use, which has the CRDs already. It is left running.
   *
   * @defaultValue A new cluster with the CRDs in `crds/`
   */
  readonly cluster?: TestCluster;
  /**
   * {@link ClusterSetup.workloads} for the new cluster. A `cluster` that you give is used as it is.
   *
   * @defaultValue `false`
   */
  readonly workloads?: boolean;
  /**
   * Whether the operator has to survive a restore from backup and a deletion with `--cascade=orphan`.
   *
   * @defaultValue `true`
   */
  readonly restores?: boolean;
  /**
   * Is called at the end for each check that was skipped, and for each doubt that is no failure. Throw in it to have
   * warnings fail the test.
   *
   * @defaultValue Prints the warning
   */
  readonly onWarning?: (message: string) => void;
  /**
   * How long to wait for the operator in each step, in milliseconds.
   *
   * @defaultValue 30 seconds
   */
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
    const notes = primary ? driver.lastReconciles(primary) : [];
    const nodes = notes.flatMap((note) => note.nodes ?? []);
    const [reason] = [
      ...conditions.flatMap(({ type, status, message }) =>
        type === 'Ready' && status !== 'True' ? String(message) : [],
      ),
      ...notes.flatMap(({ waiting }) => waiting ?? []),
      ...nodes.flatMap(({ name, state, reason }) => (reason && state !== 'inactive' ? `${name}: ${reason}` : [])),
    ];
    if (!mustBeReady || reason === undefined) return;
    throw new Error(
      `The sample is not Ready: ${reason}\nAdd what it needs to \`given\` or \`markReady\`, or pass \`ready: false\`.`,
    );
  }, driver.options.timeout);
}

async function checkDependents(driver: SampleDriver, expected: EndState): Promise<void> {
  const { definition, kind, outside, warn } = driver.options;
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
  if (planned === 0) driver.options.warn('Skipped the crashes: the operator wrote nothing for this sample.');
  if (missed > 0)
    driver.options.warn(`Skipped ${missed} of ${planned} crashes: those runs ended with fewer writes than the first.`);
}

/** Comes last, since code that names what it makes after a uid leaves things outside that no later step could expect. */
async function checkSuccession(driver: SampleDriver, expected: EndState): Promise<void> {
  const { cluster, warn, readsUid } = driver.options;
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
  const { operator, proxy, warn } = driver.options;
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
 * Tests an operator against one sample primary, with no assertion from you. It runs on a real API server with the
 * generated rights, and checks that the operator:
 *
 * 1. makes the sample `Ready`;
 * 2. then writes nothing, also after a restart;
 * 3. repairs each Kubernetes dependent that is edited or deleted, as far as `operator.yaml` asks for that;
 * 4. leaves nothing behind when the sample is deleted;
 * 5. ends up the same when it crashes at any of its writes, and when its watches are slow;
 * 6. loses nothing in a restore from backup, or when a new primary follows a deletion with `--cascade=orphan`.
 *
 * It never edits the sample's spec or an external resource. It warns of each check that it has to skip.
 *
 * @throws If a check fails. The message names the step and the difference.
 *
 * @example
 * ```ts
 * import { checkOperator } from 'crdsmith/testing';
 *
 * test('the WebPage controller is sound', { timeout: 600_000 }, async () => {
 *   await checkOperator(definition, { kind: WebPage, sample: { spec: { html: 'Hi' } } });
 * });
 * ```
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
