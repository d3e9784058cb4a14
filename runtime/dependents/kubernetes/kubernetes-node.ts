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
import { isGuarded, reachesEverywhere, type KubernetesSpec } from '../../topology/topology.js';
import type { Removal } from '../../workflow/node.js';
import { settleLoss, type DependentNode, type Loss } from '../dependent-node.js';
import { deletionPoll, type Pass } from '../dependent-run.js';
import { authorReadiness, desiredByKey, firstOf, summarize, type Member } from '../summary.js';
import { splitHandedOver } from './hand-over.js';
import { mayHoldData } from './held-data.js';
import { leftoverName, primaryNote } from './leftover-names.js';
import { LossGuard } from './loss-detector.js';
import { complete } from './manifest.js';
import { ObjectWriter, type Assignment } from './object-writer.js';
import type { OwnedObjects } from './owned-objects.js';
import { readinessOf } from './readiness.js';
import { ownershipOf, ownershipOfOwned, type Ownership } from './write-access.js';

/** What the server has under a name, where the cache had nothing or something older. */
interface Finding {
  /** The key that `desired()` gave that name. */
  readonly key: string;
  readonly object: AnyObject;
  /** Judged once: `desired()` must have been shown any object that is then written. */
  readonly ownership: Ownership;
}

/** The findings of one reconcile, by namespace and name. */
type Findings = Map<string, Finding | undefined>;

type Completed = Pick<Assignment, 'manifest' | 'handedOver'>;

const rounds = 4;

/** A dependent made of Kubernetes objects: one, or a keyed set. */
export class KubernetesNode implements DependentNode {
  readonly name: string;
  readonly spec: KubernetesSpec;
  readonly dependsOn: readonly string[];
  readonly retired: boolean;
  readonly objects: OwnedObjects;
  readonly #code: Dependent<AnyModel, string> | undefined;
  readonly #guard: LossGuard | undefined;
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
    this.#guard = isGuarded(this.spec) ? new LossGuard(objects) : undefined;
    this.#writer = new ObjectWriter(objects, this.#guard, code);
    this.#ordered = ordered;
  }

  inactive(): string | undefined {
    return this.objects.cache.missing ? `the CRD of ${this.spec.kind.kind} is not installed` : undefined;
  }

  /** Objects as authors get them: the one object, or a map by key. */
  valueOf(objects: readonly AnyObject[], findings?: Findings): unknown {
    // Just after a rename a key has two objects, of which the later one that is not terminating counts.
    const rank = ({ metadata }: AnyObject): string =>
      `${Number(!metadata.deletionTimestamp)}${metadata.creationTimestamp}`;
    const ranked = [...objects].sort((a, b) => rank(a).localeCompare(rank(b)));
    return this.spec.many
      ? new Map(sortedEntries(new Map(ranked.map((x) => [this.#keyOf(x, findings), x]))))
      : ranked.at(-1);
  }

  async findLost(pass: Pass): Promise<Map<string, Loss>> {
    return this.#guard && !this.inactive() ? this.#guard.findLost(pass) : new Map();
  }

  async inspect(pass: Pass): Promise<Outcome<unknown> | undefined> {
    if (!this.#guard) return undefined;
    const lost = await this.findLost(pass);
    // Its record proves whose a restored object is, so that need not wait until `desired()` can run.
    for (const [key, object] of await this.#guard.findRestored(pass)) {
      const { state } = await ownershipOf(pass, this.objects, object);
      if (state === 'restored') await this.#writer.takeOver(pass, key, object, state);
    }
    // A crash may have come between making an object and recording it.
    for (const object of this.objects.cached(pass.primary)) {
      const key = this.objects.keyOf(object);
      if (!lost.has(key) && !object.metadata.deletionTimestamp) await this.#guard.remember(pass, key, object, false);
    }
    return settleLoss(pass, this.spec, lost);
  }

  async reconcile(pass: Pass, inputs: Fields): Promise<Outcome<unknown> | Absent> {
    const findings: Findings = new Map();
    for (let round = 1; ; round++) {
      const lost = this.#guard && (await this.findLost(pass));
      const known = this.#known(pass, findings);
      let builtOnCurrent = pass.read.has(this.name);
      const desired = await this.#code!.desired(
        pass.primary,
        inputs,
        pass.contextWith(() => {
          builtOnCurrent = true;
          return this.#current(pass, known, findings);
        }),
      );
      if (desired === absent) return absent;
      const wanted = desiredByKey(desired, this.spec.many ?? false);
      const keepsData = builtOnCurrent || [...wanted.values()].some((each) => mayHoldData(this.spec, each));
      pass.keepsData ||= keepsData;
      const loss = lost && (await settleLoss(pass, this.spec, lost, wanted));
      if (loss && this.spec.onLost === 'deletePrimary') return loss;
      const restored = this.#guard && (await this.#guard.findRestored(pass));
      const manifests = this.#complete(pass, wanted, known, findings, restored);
      const irreplaceable = keepsData || !!this.#guard;
      const members = new Map<string, Member>();
      const errors: unknown[] = [];
      let stale = false;
      await forEachConcurrently(manifests, async ([key, { manifest, handedOver }]) => {
        if (lost?.has(key)) return;
        const id = keyOf(manifest.metadata);
        const current = known.get(id) ?? findings.get(id)?.object;
        try {
          const ownership = current && (findings.get(id)?.ownership ?? ownershipOfOwned(this.objects, current));
          const assignment = {
            key,
            desired: wanted.get(key)!,
            manifest,
            handedOver,
            current,
            ownership,
            irreplaceable,
          };
          members.set(key, await this.#converge(pass, assignment));
          if (!pass.plan) findings.delete(id);
        } catch (error) {
          if (!isStale(error) || round === rounds) return void errors.push(error);
          // `desired()` may have built on the object as it was, so it is asked again with what the server has.
          const live = await (current
            ? this.objects.reread(pass, current)
            : pass.client.get(this.spec.kind, manifest.metadata));
          findings.set(id, live && { key, object: live, ownership: await ownershipOf(pass, this.objects, live) });
          // A refused creation with nothing in its way lacks a namespace or a CRD, and another round would not help.
          if (live || current || !hasCode(error, 404)) stale = true;
          else errors.push(error);
        }
      });
      if (stale) continue;
      await this.#prune(pass, wanted, manifests, members, known).catch((error: unknown) => errors.push(error));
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

  async remove(pass: Pass, removal: Removal): Promise<string | undefined> {
    const { primary } = pass;
    let objects = this.objects.cached(primary);
    if (removal === 'unwanted') {
      if (objects.length > 0) await pass.confirmPrimary();
      this.#writer.recreator.forget(pass, () => true);
      await this.#guard?.keepOnly(pass, () => false);
    } else if (removal === 'orphaned') {
      // They keep their marks, by which the next primary of this name knows them.
      return undefined;
    } else {
      // This is the last chance, and the cache may lack an object whose creation got no answer.
      const mayEscape =
        this.spec.onDelete === 'retain' || (!!primary.metadata.namespace && reachesEverywhere(this.spec));
      const live = this.#ordered || mayEscape ? await this.objects.live(pass) : [];
      const listed = new Set(live.map(({ metadata }) => metadata.uid));
      const unlisted = objects.filter(({ metadata }) => !listed.has(metadata.uid) && !metadata.deletionTimestamp);
      const leftToCollector = (object: AnyObject): boolean =>
        !!controllerOf(object) && this.spec.onDelete !== 'retain' && !this.#ordered;
      objects = [...live, ...unlisted].filter((object) => !leftToCollector(object));
    }
    const remaining = await this.#discard(pass, objects);
    const waiting: string[] = [];
    for (const object of remaining) {
      if (!(await this.#code?.deleted?.(object, primary, pass.context)))
        waiting.push(`${this.objects.title(object)} is being deleted`);
    }
    if (waiting.length > 0) pass.wakeWithin(deletionPoll);
    return firstOf(waiting);
  }

  /** The primary's objects, and those that are about to become its, by namespace and name. */
  #known({ primary }: Pass, findings: Findings): Map<string, AnyObject> {
    const known = new Map(this.objects.cached(primary).map((object) => [keyOf(object.metadata), object]));
    for (const [id, finding] of findings) {
      const claimable = finding?.ownership.state === 'restored' || finding?.ownership.state === 'adoptable';
      if (finding && (claimable || this.objects.tracking.owns(primary, finding.object))) known.set(id, finding.object);
      else known.delete(id);
    }
    return known;
  }

  /** An object that is about to be adopted does not carry its key yet. */
  #keyOf(object: AnyObject, findings: Findings | undefined): string {
    return findings?.get(keyOf(object.metadata))?.key ?? this.objects.keyOf(object);
  }

  async #current(pass: Pass, known: Map<string, AnyObject>, findings: Findings): Promise<unknown> {
    if (known.size === 0) for (const object of await this.objects.live(pass)) known.set(keyOf(object.metadata), object);
    const replaced = [...(this.#writer.recreator.predecessors(pass.primary) ?? [])].filter(([id]) => !known.has(id));
    return this.valueOf([...known.values(), ...replaced.map(([, { object }]) => object)], findings);
  }

  #complete(
    pass: Pass,
    wanted: ReadonlyMap<string, object>,
    known: Map<string, AnyObject>,
    findings: Findings,
    restored: ReadonlyMap<string, AnyObject> | undefined,
  ): Map<string, Completed> {
    const byKey = new Map<string, AnyObject[]>();
    // One that is being made again keeps the name that the runtime chose for it.
    const replaced = [...(this.#writer.recreator.predecessors(pass.primary)?.values() ?? [])].map(
      ({ object }) => object,
    );
    for (const object of [...known.values(), ...replaced]) append(byKey, this.#keyOf(object, findings), object);
    const manifests = new Map<string, Completed>();
    const keysById = new Map<string, string>();
    const paths = this.#code!.handOver ? this.#code!.handOver(pass.primary, pass.context) : [];
    for (const [key, desired] of wanted) {
      const whole = isSecret(this.spec.kind) ? encodeStringData(desired as Fields) : (desired as Fields);
      const { kept, handedOver } = splitHandedOver(whole, paths);
      const slot = this.objects.slot(pass.primary, key, byKey.get(key) ?? []);
      const leftover = restored?.get(key)?.metadata.name ?? leftoverName(pass, this.objects, kept, slot);
      const manifest = complete(kept, leftover ? { ...slot, leftover } : slot);
      const id = keyOf(manifest.metadata);
      if (keysById.has(id))
        throw new Error(`the keys "${keysById.get(id)}" and "${key}" both name ${this.objects.title(manifest)}`);
      keysById.set(id, key);
      manifests.set(key, { manifest, handedOver: [...handedOver, ...primaryNote(pass.primary, kept)] });
    }
    return manifests;
  }

  async #converge(pass: Pass, assignment: Assignment): Promise<Member> {
    const { primary, context } = pass;
    const { key, manifest, current } = assignment;
    const code = this.#code!;
    const title = this.objects.title(manifest);
    const finished = this.#guard && (await this.#guard.findFinished(pass, key, manifest));
    const object = finished ?? (await this.#writer.write(pass, assignment));
    if (typeof object === 'string') return { title, value: undefined, readiness: object };
    this.#writer.recreator.forget(pass, (id) => id === keyOf(manifest.metadata));
    if (!finished)
      await this.#guard?.remember(pass, key, object, object.metadata.uid !== current?.metadata.uid, manifest);
    const readiness = code.ready
      ? authorReadiness(await code.ready(object, primary, context))
      : readinessOf(object, this.spec.reports);
    return { title, value: object, readiness };
  }

  /** Removes the objects of keys that are no longer desired, and those whose replacement under a new name exists. */
  async #prune(
    pass: Pass,
    wanted: ReadonlyMap<string, object>,
    manifests: ReadonlyMap<string, Completed>,
    members: ReadonlyMap<string, Member>,
    known: ReadonlyMap<string, AnyObject>,
  ): Promise<void> {
    const ids = new Set([...manifests.values()].map(({ manifest }) => keyOf(manifest.metadata)));
    this.#writer.recreator.forget(pass, (id) => !ids.has(id));
    const replaced = (key: string): boolean => (pass.plan ? members.has(key) : members.get(key)?.value !== undefined);
    const unwanted = [...known].flatMap(([id, object]) => {
      const key = this.objects.keyOf(object);
      if (!this.objects.tracking.owns(pass.primary, object)) return [];
      return !ids.has(id) && !object.metadata.deletionTimestamp && (!wanted.has(key) || replaced(key)) ? object : [];
    });
    if (unwanted.length > 0) await pass.confirmPrimary();
    await this.#guard?.keepOnly(pass, (key) => wanted.has(key));
    if (unwanted.length > 0) await this.#discard(pass, unwanted);
  }

  /** Returns the objects that are still terminating. */
  async #discard(pass: Pass, objects: readonly AnyObject[]): Promise<AnyObject[]> {
    const action = this.spec.onDelete === 'retain' ? 'release' : 'delete';
    const remaining: AnyObject[] = [];
    await forEachConcurrently(objects, async (object) => {
      const terminating = action === 'delete' && object.metadata.deletionTimestamp;
      const remains = terminating ? object : await this.objects.discard(pass, object, action);
      if (remains) remaining.push(remains);
    });
    return remaining;
  }
}
