import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../api/errors.js';
import { field, type Fields } from '../api/json.js';
import { describe, type Kind } from '../api/kind.js';
import type { Desired, DesiredMeta } from '../api/object.js';
import { labels, storedNames, Tracking } from '../dependents/tracking.js';
import type { ControllerDefinition, OperatorDefinition } from '../model/definition.js';
import { isGuarded, type KubernetesSpec } from '../model/topology.js';
import type { EndState, Found } from './end-state.js';
import { eventually } from './eventually.js';
import { readManifests, type Manifests } from './manifests.js';
import { tamper } from './tampering.js';
import { startCluster, type TestCluster } from './test-cluster.js';
import { Trial } from './trial.js';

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
  /** How long each step may take, in milliseconds. The default is 30 s. */
  readonly timeout?: number;
}

/** One Kubernetes dependent of the sample. */
interface Target {
  readonly name: string;
  readonly spec: KubernetesSpec;
  readonly controller: ControllerDefinition;
}

async function step<T>(name: string, run: () => Promise<T>): Promise<T> {
  try {
    return await run();
  } catch (error) {
    throw new Error(`checkOperator: "${name}" failed:\n${messageOf(error).replace(/^/gm, '  ')}`);
  }
}

async function converge(trial: Trial, mustBeReady: boolean): Promise<void> {
  await trial.create();
  await trial.settle();
  await eventually(async () => {
    await trial.settle();
    const primary = await trial.primary();
    const conditions = (field(primary?.status, 'conditions') ?? []) as Fields[];
    const nodes = primary ? trial.lastReconciles(primary).flatMap((note) => note.nodes ?? []) : [];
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
  }, trial.setting.timeout);
}

async function objectOf(trial: Trial, { name, controller }: Target): Promise<Found | undefined> {
  const uid = (await trial.primary())?.metadata.uid;
  const wanted = {
    [labels.ownerUid]: uid,
    [labels.controller]: storedNames(controller.topology)[0],
    [labels.dependent]: storedNames({ name })[0],
  };
  return (await trial.objects()).find(({ object }) =>
    Object.entries(wanted).every(([key, x]) => object.metadata.labels?.[key] === x),
  );
}

async function checkEdit(trial: Trial, target: Target, expected: EndState): Promise<void> {
  const { cluster, definition, proxy } = trial.setting;
  const { name, spec, controller } = target;
  const found = await objectOf(trial, target);
  // With a `matches()` of their own, authors decide what counts as drift.
  if (!found || 'matches' in new controller.parts.dependents![name]!()) return;
  const count = proxy.writes.length;
  const tampered = await tamper(cluster.admin, found, new Tracking(definition, controller.topology).manager);
  if (!tampered) return;
  if (spec.trigger === false || spec.update === 'never') {
    await trial.settle();
    const touched = proxy.writes
      .slice(count)
      .some(({ path }) => path.includes(`/${found.kind.plural}/${found.object.metadata.name}?`));
    if (touched)
      throw new Error(
        `${describe(found.kind, found.object.metadata)} was updated in spite of its "update" or "trigger"`,
      );
    await cluster.admin.patch(found.kind, found.object.metadata, [
      { op: 'replace', path: tampered.pointer, value: tampered.original },
    ]);
  }
  await trial.expectState(expected);
}

async function checkDeletion(trial: Trial, target: Target, expected: EndState): Promise<void> {
  const { cluster, operator, timeout } = trial.setting;
  const { spec } = target;
  const found = await objectOf(trial, target);
  // Nothing would finish deleting a namespace.
  if (!found || (found.kind.kind === 'Namespace' && !cluster.hasGarbageCollector)) return;
  await trial.noteRetained();
  await cluster.admin.delete(found.kind, found.object.metadata);
  if (spec.trigger === false) {
    await trial.settle();
    operator.resync();
  }
  if (!isGuarded(spec)) return trial.expectState(expected);
  await operator.settled({ timeout });
  const successor = await cluster.admin.get(found.kind, found.object.metadata);
  if (successor && successor.metadata.uid !== found.object.metadata.uid)
    throw new Error(`It was made again in spite of "onLost: ${spec.onLost}"`);
  if (spec.onLost === 'report') await trial.delete();
  await trial.expectNothingLeft();
  await trial.create();
  await trial.expectState(expected);
}

async function runSteps(trial: Trial, mustBeReady: boolean): Promise<void> {
  const { operator, proxy, definition, kind } = trial.setting;
  const writesOf = async (run: () => Promise<void>): Promise<number> => {
    const before = proxy.writes.length;
    await run();
    return proxy.writes.length - before;
  };
  const remove = (): Promise<void> => trial.noteRetained().then(() => trial.delete());

  await step('starts', () => trial.settle().then(() => trial.noteLasting()));
  const creating = await step('converges', () => writesOf(() => converge(trial, mustBeReady)));
  const expected = await trial.endState();
  // A time of day in a desired object has to have moved on.
  await delay(1000);
  await step('writes nothing once converged', () => trial.expectSilence(() => operator.resync()));
  await step('writes nothing after a restart', () =>
    trial.expectSilence(() => operator.stop().then(() => operator.start())),
  );

  for (const controller of definition.controllers.filter(({ topology }) => topology.kind.kind === kind.kind)) {
    for (const [name, spec] of Object.entries(controller.topology.dependents ?? {})) {
      if (spec.external || spec.retired) continue;
      await step(`handles an edit of ${name}`, () => checkEdit(trial, { name, spec, controller }, expected));
      await step(`handles the deletion of ${name}`, () => checkDeletion(trial, { name, spec, controller }, expected));
    }
  }
  const deleting = await step('leaves nothing behind', () =>
    writesOf(() => remove().then(() => trial.expectNothingLeft())),
  );

  for (let n = 0; n < Math.max(creating, deleting); n++) {
    const writes = `${n} ${n === 1 ? 'write' : 'writes'}`;
    await step(`converges after a crash that follows ${writes}`, () =>
      trial.crashAfter(
        n,
        () => trial.create(),
        () => trial.expectState(expected),
      ),
    );
    await step(`cleans up after a crash that follows ${writes}`, () =>
      trial.crashAfter(n, remove, () => trial.expectNothingLeft()),
    );
  }

  proxy.delay(300, ({ watch }) => watch);
  await step('converges with delayed watches', () => trial.create().then(() => trial.expectState(expected)));
  await step('cleans up with delayed watches', () => remove().then(() => trial.expectNothingLeft()));
}

/**
 * Checks on a real API server, under the generated RBAC, that an operator converges, stays quiet, repairs its
 * dependents, ends up the same after a crash at each of its writes or with slow watches, and leaves nothing behind.
 * It rejects with the step that failed and the difference.
 */
export async function checkOperator<T, S>(
  definition: OperatorDefinition<S>,
  options: CheckOptions<T, NoInfer<S>>,
): Promise<void> {
  const { kind, services, ignore = [], markReady = [], outside, ready = true, timeout = 30_000 } = options;
  const cluster =
    options.cluster ?? (await startCluster({ crds: existsSync('crds') ? 'crds' : [], workloads: options.workloads }));
  const proxy = await cluster.startProxy();
  let operator;
  try {
    const namespace = await cluster.createNamespace();
    const given = await step('applies the given objects', () =>
      cluster.installer.apply(readManifests(options.given ?? []), namespace),
    );
    const namespaces = kind.namespaced ? undefined : 'all';
    const retry = { initial: 50, max: 500 };
    operator = await step('starts', () =>
      cluster.startOperator(definition, { namespace, namespaces, proxy, services, retry }),
    );
    const metadata = {
      name: 'sample',
      ...(field(options.sample, 'metadata') as DesiredMeta | undefined),
      namespace: kind.namespaced ? namespace : undefined,
    };
    const sample = { ...options.sample, metadata };
    const uids = new Set(given.map((object) => object.metadata.uid));
    await runSteps(
      new Trial({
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
      }),
      ready,
    );
  } finally {
    await operator?.crash();
    await (options.cluster ? proxy.close() : cluster.stop());
  }
}
