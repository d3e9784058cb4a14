import type { OperatorDefinition } from '../../runtime/authoring/definition.js';
import { messageOf } from '../../runtime/kube/errors.js';
import type { Fields } from '../../runtime/kube/json.js';
import { describe, type AnyKind } from '../../runtime/kube/kind.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { labels, storedNames } from '../../runtime/ownership/ownership.js';
import type { ReconcileNote } from '../../runtime/telemetry/reconcile-note.js';
import { erase } from '../cluster/backup.js';
import type { Found } from '../cluster/found.js';
import type { TestCluster } from '../cluster/test-cluster.js';
import { eventually } from '../eventually.js';
import type { FaultProxy } from '../fault-proxy.js';
import type { TestOperator } from '../test-operator.js';
import { anonymous, differences, endStateOf, writtenObjects, type EndState } from './end-state.js';
import { LastingValues } from './lasting-values.js';

/** What a `SampleDriver` works with. */
export interface SampleDriverOptions {
  readonly definition: OperatorDefinition;
  readonly cluster: TestCluster;
  readonly proxy: FaultProxy;
  readonly operator: TestOperator;
  readonly kind: AnyKind;
  readonly sample: Fields & { readonly metadata: { readonly name: string; readonly namespace: string | undefined } };
  /** The uids of the objects that were there before the sample. */
  readonly given: ReadonlySet<string>;
  readonly ignore: readonly (string | RegExp)[];
  readonly outside: (() => unknown) | undefined;
  readonly markReady: readonly AnyKind[];
  readonly timeout: number;
  /** Tells the author of something that could not be checked, or that is no failure and may still be a fault. */
  readonly warn: (message: string) => void;
  /** Whether the author's code has read a primary's uid so far. */
  readonly readsUid: () => boolean;
}

/** Where in a write the operator is killed: before the server has it, or before the operator has the answer. */
export type CrashPoint = 'request' | 'response';

const ignoreAdvice = 'If a field differs by design, as an id that a server assigns does, name it in `ignore`.';

/** Throws if there are any lines. */
export function fail(lines: readonly string[], ...advice: string[]): void {
  const rest = lines.length > 20 ? [`and ${lines.length - 20} more`] : [];
  if (lines.length > 0) throw new Error([...lines.slice(0, 20), ...rest, ...advice].join('\n'));
}

/** The moves from which `checkOperator` builds its steps: one sample's life, again and again. */
export class SampleDriver {
  readonly options: SampleDriverOptions;
  readonly lastingValues: LastingValues = new LastingValues();
  /** The objects that outlived an earlier life on purpose. */
  readonly #retained = new Set<string>();
  /** What the operator made for the given objects. */
  readonly #lasting = new Set<string>();
  #outsideBefore: unknown;

  constructor(options: SampleDriverOptions) {
    this.options = options;
  }

  primary(): Promise<AnyObject | undefined> {
    const { cluster, kind, sample } = this.options;
    return cluster.admin.get(kind, sample.metadata);
  }

  objects(): Promise<Found[]> {
    const { cluster, definition, proxy } = this.options;
    return writtenObjects(cluster, definition.name, proxy.writes);
  }

  /** The objects that were written because of the sample, and not of what was there before it. */
  async objectsOfSample(): Promise<Found[]> {
    const wasThere = (uid: string): boolean => this.#lasting.has(uid) || this.options.given.has(uid);
    return (await this.objects()).filter(({ object }) => !wasThere(object.metadata.uid));
  }

  /** The last reconcile of a primary by each controller that has had one. */
  lastReconciles({ metadata }: AnyObject): ReconcileNote[] {
    const running = this.options.operator.runningOperator;
    return running?.controllers.flatMap(({ name }) => running.history.get(name, metadata.uid).at(-1) ?? []) ?? [];
  }

  async endState(): Promise<EndState> {
    return { ...endStateOf(await this.objects()), outside: await this.outside() };
  }

  async create(): Promise<void> {
    this.#outsideBefore = await this.outside();
    await this.options.cluster.admin.create(this.options.kind, this.options.sample);
  }

  async delete(): Promise<void> {
    await this.options.cluster.admin.delete(this.options.kind, this.options.sample.metadata);
  }

  /** Deletes the sample, and notes first what is to outlive it. */
  async remove(): Promise<void> {
    await this.noteRetained();
    await this.delete();
  }

  async settle(): Promise<void> {
    const { operator, timeout, markReady } = this.options;
    await operator.settled({ timeout, markReady });
    fail(operator.failures);
  }

  /** Waits for the end state. The operator may be waiting for a poll or a deletion, so being idle is not enough. */
  async expectState(expected: EndState): Promise<void> {
    await eventually(async () => {
      await this.settle();
      fail(differences(expected, await this.endState(), this.options.ignore), ignoreAdvice);
    }, this.options.timeout);
  }

  /** Runs `action`, and fails if the operator writes anything because of it. */
  async expectSilence(action: () => unknown): Promise<void> {
    const { proxy } = this.options;
    const [before, count] = [await this.endState(), proxy.writes.length];
    await action();
    await this.settle();
    const writes = proxy.writes.slice(count).map(({ method, path }) => `it sent ${method} ${path.split('?')[0]}`);
    fail([...writes, ...differences(before, await this.endState(), writes.length > 0 ? [] : this.options.ignore)]);
  }

  /** Runs `action`, and kills the operator during the write that follows its first `writes`. Returns whether that came. */
  async crashAfter(
    writes: number,
    at: CrashPoint,
    action: () => Promise<void>,
    done: () => Promise<void>,
  ): Promise<boolean> {
    const { proxy, operator } = this.options;
    let seen = 0;
    const hold = proxy.hold(({ write }) => write && seen++ === writes, at);
    let crashed = false;
    let next = '';
    const restarted = hold.reached.then(async ({ method, path }) => {
      next = `${method} ${path.split('?')[0]}`;
      crashed = true;
      await operator.crash();
      await operator.start();
    });
    await action();
    // The order of concurrent writes varies, so this life may have fewer and never get that far.
    const finished = done();
    await Promise.race([finished, restarted]);
    if (!crashed) {
      hold.release();
      return false;
    }
    await restarted;
    const moment = at === 'request' ? 'just before' : 'before the answer to';
    await finished.then(done).catch((error: unknown) => fail([messageOf(error), `The crash came ${moment} ${next}`]));
    return true;
  }

  /** Waits until the sample is gone. */
  async expectPrimaryGone(): Promise<void> {
    const { kind, operator } = this.options;
    await eventually(async () => {
      const primary = await this.primary();
      if (primary)
        fail([
          `${describe(kind, primary.metadata)} is still there, held by ${primary.metadata.finalizers?.join(', ')}`,
          ...this.lastReconciles(primary).flatMap(({ waiting }) => (waiting ? `Its deletion waits: ${waiting}` : [])),
          ...operator.failures,
        ]);
    }, this.#deletionTimeout);
  }

  /** Waits until the sample and all that was made for it are gone, `outside` the cluster too. */
  async expectNothingLeft({ outside = true } = {}): Promise<void> {
    const { timeout, ignore, operator, definition } = this.options;
    const retains = definition.controllers.some(({ topology }) =>
      Object.values(topology.dependents ?? {}).some((x) => x.external && x.onDelete === 'retain'),
    );
    await this.expectPrimaryGone();
    await eventually(async () => {
      const left = await this.objectsOfSample();
      for (const found of left)
        if (this.#retained.has(found.object.metadata.uid) || this.#isGarbage(found.object, left))
          await this.#remove(found);
      fail(left.map((x) => `${describe(x.kind, x.object.metadata)} is left behind`));
      if (outside && !retains)
        fail(differences({ outside: this.#outsideBefore }, { outside: await this.outside() }, ignore));
    }, this.#deletionTimeout);
    await operator.settled({ timeout });
  }

  /** Notes the objects that are to outlive the sample. They are exempt, and are removed to make room for the next life. */
  async noteRetained(): Promise<void> {
    const retained = this.options.definition.controllers.flatMap(({ topology }) =>
      Object.entries(topology.dependents ?? {}).flatMap(([name, x]) =>
        x.onDelete === 'retain' ? `${storedNames(topology)[0]} ${storedNames({ name })[0]}` : [],
      ),
    );
    for (const { object } of await this.objects()) {
      const marks = object.metadata.labels ?? {};
      if (retained.includes(`${marks[labels.controller]} ${marks[labels.dependent]}`))
        this.#retained.add(object.metadata.uid);
    }
  }

  /** Exempts an object from having to go with the sample. */
  excuse({ object }: Found): void {
    this.#retained.add(object.metadata.uid);
  }

  /** Notes what the operator has made for the given objects, which rightly stays. */
  async noteLasting(): Promise<void> {
    for (const { object } of await this.objects()) this.#lasting.add(object.metadata.uid);
  }

  /** Whether a garbage collector would delete an object, because it has owners and all of them are gone. */
  #isGarbage(object: AnyObject, left: readonly Found[]): boolean {
    const { cluster, given } = this.options;
    const owners = object.metadata.ownerReferences ?? [];
    if (cluster.hasGarbageCollector) return false;
    if (object.kind === 'Namespace' && object.metadata.deletionTimestamp) return true;
    return (
      owners.length > 0 &&
      owners.every(({ uid }) => !given.has(uid) && !left.some((x) => x.object.metadata.uid === uid))
    );
  }

  async #remove({ kind, object }: Found): Promise<void> {
    const { cluster } = this.options;
    if (kind.kind === 'Namespace' && !cluster.hasGarbageCollector) await erase(cluster, kind, object);
    else await cluster.admin.delete(kind, object.metadata);
  }

  get #deletionTimeout(): number {
    return this.options.timeout + (this.options.cluster.hasGarbageCollector ? 10_000 : 0);
  }

  /** What exists outside the cluster. */
  async outside(): Promise<unknown> {
    return JSON.parse(anonymous(JSON.stringify((await this.options.outside?.()) ?? null)));
  }
}
