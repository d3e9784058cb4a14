import type { AnyModel } from '../../authoring/definition.js';
import type { Dependent } from '../../authoring/dependent.js';
import { absent, type Absent, type Outcome } from '../../authoring/outcome.js';
import { hasCode, isStale } from '../../client/errors.js';
import { encodeStringData } from '../../client/secrets.js';
import { append, sortedEntries } from '../../kube/collections.js';
import { forEachConcurrently } from '../../kube/concurrency.js';
import { combine, messageOf } from '../../kube/errors.js';
import type { Fields } from '../../kube/json.js';
import { isSecret } from '../../kube/kind.js';
import { keyOf, type AnyObject } from '../../kube/object.js';
import { controllerOf } from '../../ownership/ownership.js';
import { reportsLoss, reachesEverywhere, type KubernetesSpec } from '../../topology/topology.js';
import type { Removal } from '../../workflow/node.js';
import { settleLoss, type DependentNode, type Loss } from '../dependent-node.js';
import { deletionPoll, type DependentRun } from '../dependent-run.js';
import { authorReadiness, desiredByKey, firstOf, summarize, type Member } from '../summary.js';
import { splitHandedOver } from './hand-over.js';
import { mayHoldData } from './held-data.js';
import { leftoverName, primaryNote } from './leftover-names.js';
import { LossDetector } from './loss-detector.js';
import { buildManifest } from './manifest.js';
import { ObjectWriter, type WriteRequest } from './object-writer.js';
import type { OwnedObjects } from './owned-objects.js';
import { readinessOf } from './readiness.js';
import { accessTo, accessToOwned, type WriteAccess } from './write-access.js';

/** What the server has under a name, where the cache had nothing or something older. */
interface ServerRead {
  /** The key that `desired()` gave that name. */
  readonly key: string;
  readonly object: AnyObject;
  /** Judged once: `desired()` must have been shown any object that is then written. */
  readonly access: WriteAccess;
}

/** The findings of one reconcile, by namespace and name. */
type ServerReads = Map<string, ServerRead | undefined>;

type Completed = Pick<WriteRequest, 'manifest' | 'handedOver'>;

const rounds = 4;

/** A dependent made of Kubernetes objects: one, or a keyed set. */
export class KubernetesNode implements DependentNode {
  readonly name: string;
  readonly spec: KubernetesSpec;
  readonly dependsOn: readonly string[];
  readonly retired: boolean;
  readonly objects: OwnedObjects;
  readonly #code: Dependent<AnyModel, string> | undefined;
  readonly #lossDetector: LossDetector | undefined;
  readonly #writer: ObjectWriter;
  readonly #ordered: boolean;

  /** `code` is missing for a retired dependent. */
  constructor(objects: OwnedObjects, code: Dependent<AnyModel, string> | undefined, ordered: boolean) {
    this.name = objects.name;
    this.spec = objects.spec;
    this.dependsOn = this.spec.dependsOn ?? [];
    this.retired = this.spec.retired ?? false;
    this.objects = objects;
    this.#code = code;
    this.#lossDetector = reportsLoss(this.spec) ? new LossDetector(objects) : undefined;
    this.#writer = new ObjectWriter(objects, this.#lossDetector, code);
    this.#ordered = ordered;
  }

  inactive(): string | undefined {
    return this.objects.cache.missing ? `the CRD of ${this.spec.kind.kind} is not installed` : undefined;
  }

  /** Objects as authors get them: the one object, or a map by key. */
  valueOf(objects: readonly AnyObject[], reads?: ServerReads): unknown {
    // Just after a rename a key has two objects, of which the later one that is not terminating counts.
    const rank = ({ metadata }: AnyObject): string =>
      `${Number(!metadata.deletionTimestamp)}${metadata.creationTimestamp}`;
    const ranked = [...objects].sort((a, b) => rank(a).localeCompare(rank(b)));
    return this.spec.many
      ? new Map(sortedEntries(new Map(ranked.map((x) => [this.#keyOf(x, reads), x]))))
      : ranked.at(-1);
  }

  async findLost(run: DependentRun): Promise<Map<string, Loss>> {
    return this.#lossDetector && !this.inactive() ? this.#lossDetector.findLost(run) : new Map();
  }

  async inspect(run: DependentRun): Promise<Outcome<unknown> | undefined> {
    if (!this.#lossDetector) return undefined;
    const lost = await this.findLost(run);
    // Its record proves whose a restored object is, so that need not wait until `desired()` can run.
    for (const [key, object] of await this.#lossDetector.findRestored(run)) {
      const { state } = await accessTo(run, this.objects, object);
      if (state === 'restored') await this.#writer.takeOver(run, key, object, state);
    }
    // A crash may have come between making an object and recording it.
    for (const object of this.objects.cached(run.primary)) {
      const key = this.objects.keyOf(object);
      if (!lost.has(key) && !object.metadata.deletionTimestamp)
        await this.#lossDetector.remember(run, key, object, false);
    }
    return settleLoss(run, this.spec, lost);
  }

  async reconcile(run: DependentRun, inputs: Fields): Promise<Outcome<unknown> | Absent> {
    const reads: ServerReads = new Map();
    for (let round = 1; ; round++) {
      const lost = this.#lossDetector && (await this.findLost(run));
      const known = this.#known(run, reads);
      let builtOnCurrent = run.read.has(this.name);
      const desired = await this.#code!.desired(
        run.primary,
        inputs,
        run.contextWith(() => {
          builtOnCurrent = true;
          return this.#current(run, known, reads);
        }),
      );
      if (desired === absent) return absent;
      const wanted = desiredByKey(desired, this.spec.many ?? false);
      const keepsData = builtOnCurrent || [...wanted.values()].some((each) => mayHoldData(this.spec, each));
      run.keepsData ||= keepsData;
      const loss = lost && (await settleLoss(run, this.spec, lost, wanted));
      if (loss && this.spec.onLost === 'deletePrimary') return loss;
      const restored = this.#lossDetector && (await this.#lossDetector.findRestored(run));
      const manifests = this.#buildManifest(run, wanted, known, reads, restored);
      const irreplaceable = keepsData || !!this.#lossDetector;
      const members = new Map<string, Member>();
      const errors: unknown[] = [];
      let stale = false;
      await forEachConcurrently(manifests, async ([key, { manifest, handedOver }]) => {
        if (lost?.has(key)) return;
        const id = keyOf(manifest.metadata);
        const current = known.get(id) ?? reads.get(id)?.object;
        try {
          const access = current && (reads.get(id)?.access ?? accessToOwned(this.objects, current));
          const request = {
            key,
            desired: wanted.get(key)!,
            manifest,
            handedOver,
            current,
            access,
            irreplaceable,
          };
          members.set(key, await this.#converge(run, request));
          if (!run.plan) reads.delete(id);
        } catch (error) {
          if (!isStale(error) || round === rounds) return void errors.push(error);
          // `desired()` may have built on the object as it was, so it is asked again with what the server has.
          const live = await (current
            ? this.objects.reread(run, current)
            : run.client.get(this.spec.kind, manifest.metadata));
          reads.set(id, live && { key, object: live, access: await accessTo(run, this.objects, live) });
          // A refused creation with nothing in its way lacks a namespace or a CRD, and another round would not help.
          if (live || current || !hasCode(error, 404)) stale = true;
          else errors.push(error);
        }
      });
      if (stale) continue;
      await this.#prune(run, wanted, manifests, members, known).catch((error: unknown) => errors.push(error));
      const outcome = summarize(members, this.spec.many ?? false);
      if (errors.length === 0) return loss ?? outcome;
      const error = combine(errors.sort((a, b) => messageOf(a).localeCompare(messageOf(b))));
      return {
        state: 'failed',
        reason: messageOf(error),
        value: 'value' in outcome ? outcome.value : undefined,
        error,
      };
    }
  }

  async remove(run: DependentRun, removal: Removal): Promise<string | undefined> {
    const { primary } = run;
    let objects = this.objects.cached(primary);
    if (removal === 'unwanted') {
      if (objects.length > 0) await run.confirmPrimary();
      this.#writer.recreator.forget(run, () => true);
      await this.#lossDetector?.keepOnly(run, () => false);
    } else if (removal === 'orphaned') {
      // They keep their marks, by which the next primary of this name knows them.
      return undefined;
    } else {
      // This is the last chance, and the cache may lack an object whose creation got no answer.
      const mayEscape =
        this.spec.onDelete === 'retain' || (!!primary.metadata.namespace && reachesEverywhere(this.spec));
      const live = this.#ordered || mayEscape ? await this.objects.live(run) : [];
      const listed = new Set(live.map(({ metadata }) => metadata.uid));
      const unlisted = objects.filter(({ metadata }) => !listed.has(metadata.uid) && !metadata.deletionTimestamp);
      const leftToCollector = (object: AnyObject): boolean =>
        !!controllerOf(object) && this.spec.onDelete !== 'retain' && !this.#ordered;
      objects = [...live, ...unlisted].filter((object) => !leftToCollector(object));
    }
    const remaining = await this.#discard(run, objects);
    const waiting: string[] = [];
    for (const object of remaining) {
      if (!(await this.#code?.deleted?.(object, primary, run.context)))
        waiting.push(`${this.objects.title(object)} is being deleted`);
    }
    if (waiting.length > 0) run.wakeWithin(deletionPoll);
    return firstOf(waiting);
  }

  /** The primary's objects, and those that are about to become its, by namespace and name. */
  #known({ primary }: DependentRun, reads: ServerReads): Map<string, AnyObject> {
    const known = new Map(this.objects.cached(primary).map((object) => [keyOf(object.metadata), object]));
    for (const [id, read] of reads) {
      const claimable = read?.access.state === 'restored' || read?.access.state === 'adoptable';
      if (read && (claimable || this.objects.ownership.owns(primary, read.object))) known.set(id, read.object);
      else known.delete(id);
    }
    return known;
  }

  /** An object that is about to be adopted does not carry its key yet. */
  #keyOf(object: AnyObject, reads: ServerReads | undefined): string {
    return reads?.get(keyOf(object.metadata))?.key ?? this.objects.keyOf(object);
  }

  async #current(run: DependentRun, known: Map<string, AnyObject>, reads: ServerReads): Promise<unknown> {
    if (known.size === 0) for (const object of await this.objects.live(run)) known.set(keyOf(object.metadata), object);
    const replaced = [...(this.#writer.recreator.predecessors(run.primary) ?? [])].filter(([id]) => !known.has(id));
    return this.valueOf([...known.values(), ...replaced.map(([, { object }]) => object)], reads);
  }

  #buildManifest(
    run: DependentRun,
    wanted: ReadonlyMap<string, object>,
    known: Map<string, AnyObject>,
    reads: ServerReads,
    restored: ReadonlyMap<string, AnyObject> | undefined,
  ): Map<string, Completed> {
    const byKey = new Map<string, AnyObject[]>();
    // One that is being made again keeps the name that the runtime chose for it.
    const replaced = [...(this.#writer.recreator.predecessors(run.primary)?.values() ?? [])].map(
      ({ object }) => object,
    );
    for (const object of [...known.values(), ...replaced]) append(byKey, this.#keyOf(object, reads), object);
    const manifests = new Map<string, Completed>();
    const keysById = new Map<string, string>();
    const paths = this.#code!.handOver ? this.#code!.handOver(run.primary, run.context) : [];
    for (const [key, desired] of wanted) {
      const whole = isSecret(this.spec.kind) ? encodeStringData(desired as Fields) : (desired as Fields);
      const { kept, handedOver } = splitHandedOver(whole, paths);
      const target = this.objects.target(run.primary, key, byKey.get(key) ?? []);
      const leftover = restored?.get(key)?.metadata.name ?? leftoverName(run, this.objects, kept, target);
      const manifest = buildManifest(kept, leftover ? { ...target, leftover } : target);
      const id = keyOf(manifest.metadata);
      if (keysById.has(id))
        throw new Error(`the keys "${keysById.get(id)}" and "${key}" both name ${this.objects.title(manifest)}`);
      keysById.set(id, key);
      manifests.set(key, { manifest, handedOver: [...handedOver, ...primaryNote(run.primary, kept)] });
    }
    return manifests;
  }

  async #converge(run: DependentRun, request: WriteRequest): Promise<Member> {
    const { primary, context } = run;
    const { key, manifest, current } = request;
    const code = this.#code!;
    const title = this.objects.title(manifest);
    const finished = this.#lossDetector && (await this.#lossDetector.findFinished(run, key, manifest));
    const object = finished ?? (await this.#writer.write(run, request));
    if (typeof object === 'string') return { title, value: undefined, readiness: object };
    this.#writer.recreator.forget(run, (id) => id === keyOf(manifest.metadata));
    if (!finished)
      await this.#lossDetector?.remember(run, key, object, object.metadata.uid !== current?.metadata.uid, manifest);
    const readiness = code.ready
      ? authorReadiness(await code.ready(object, primary, context))
      : readinessOf(object, this.spec.reports);
    return { title, value: object, readiness };
  }

  /** Removes the objects of keys that are no longer desired, and those whose replacement under a new name exists. */
  async #prune(
    run: DependentRun,
    wanted: ReadonlyMap<string, object>,
    manifests: ReadonlyMap<string, Completed>,
    members: ReadonlyMap<string, Member>,
    known: ReadonlyMap<string, AnyObject>,
  ): Promise<void> {
    const ids = new Set([...manifests.values()].map(({ manifest }) => keyOf(manifest.metadata)));
    this.#writer.recreator.forget(run, (id) => !ids.has(id));
    const replaced = (key: string): boolean => (run.plan ? members.has(key) : members.get(key)?.value !== undefined);
    const unwanted = [...known].flatMap(([id, object]) => {
      const key = this.objects.keyOf(object);
      if (!this.objects.ownership.owns(run.primary, object)) return [];
      return !ids.has(id) && !object.metadata.deletionTimestamp && (!wanted.has(key) || replaced(key)) ? object : [];
    });
    if (unwanted.length > 0) await run.confirmPrimary();
    await this.#lossDetector?.keepOnly(run, (key) => wanted.has(key));
    if (unwanted.length > 0) await this.#discard(run, unwanted);
  }

  /** Returns the objects that are still terminating. */
  async #discard(run: DependentRun, objects: readonly AnyObject[]): Promise<AnyObject[]> {
    const action = this.spec.onDelete === 'retain' ? 'release' : 'delete';
    const remaining: AnyObject[] = [];
    await forEachConcurrently(objects, async (object) => {
      const terminating = action === 'delete' && object.metadata.deletionTimestamp;
      const remains = terminating ? object : await this.objects.discard(run, object, action);
      if (remains) remaining.push(remains);
    });
    return remaining;
  }
}
