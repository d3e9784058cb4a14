import type { AnyModel } from '../../authoring/definition.js';
import type { ExternalDependent } from '../../authoring/dependent.js';
import { absent, TerminalError, type Absent, type Outcome } from '../../authoring/outcome.js';
import { sortedEntries } from '../../kube/collections.js';
import { forEachConcurrently } from '../../kube/concurrency.js';
import { diffValues } from '../../kube/diff.js';
import { field, jsonEqual, type Fields } from '../../kube/json.js';
import { storedNames } from '../../ownership/ownership.js';
import { isGuarded, type ExternalSpec } from '../../topology/topology.js';
import type { Removal } from '../../workflow/node.js';
import { announce } from '../announce.js';
import { settleLoss, type DependentNode, type Loss } from '../dependent-node.js';
import { deletionPoll, type Pass, type PlannedChange } from '../dependent-run.js';
import { notYetCreated } from '../kubernetes/object-writer.js';
import { authorReadiness, desiredByKey, firstOf, summarize, type Member } from '../summary.js';
import { claimToCreate, probeOf, refOf, type Claim } from './external-record.js';

type Actual = Fields & { readonly id: string };

/**
 * A dependent outside Kubernetes. It is fetched only inside its primary's reconcile, so an answer from before a
 * `create` can never arrive after it.
 */
export class ExternalNode implements DependentNode {
  readonly name: string;
  readonly spec: ExternalSpec;
  readonly dependsOn: readonly string[];
  readonly retired: boolean;
  readonly #storedName: string;
  readonly #followers: readonly string[];
  readonly #code: ExternalDependent<AnyModel, string>;

  /** `followers` are the external dependents that depend on this one. */
  constructor(
    name: string,
    spec: ExternalSpec,
    code: ExternalDependent<AnyModel, string>,
    followers: readonly string[],
  ) {
    this.name = name;
    this.spec = spec;
    this.dependsOn = spec.dependsOn ?? [];
    this.retired = spec.retired ?? false;
    this.#storedName = storedNames({ name })[0]!;
    this.#code = code;
    this.#followers = followers;
  }

  inactive(): undefined {
    return undefined;
  }

  async findLost(pass: Pass): Promise<Map<string, Loss>> {
    const lost = new Map<string, Loss>();
    if (!isGuarded(this.spec)) return lost;
    await forEachConcurrently(await this.#claims(pass), async ([key, claim]) => {
      if (claim.id !== undefined && !claim.deleting && !(await this.#fetch(pass, key, claim)))
        lost.set(key, { title: this.#title(key), inRestore: !!claim.restored });
    });
    if (lost.size > 0 && !(await pass.state.isCurrent())) pass.supersede();
    return lost;
  }

  async inspect(pass: Pass): Promise<Outcome<unknown> | undefined> {
    if (isGuarded(this.spec)) this.#poll(pass);
    return settleLoss(pass, this.spec, await this.findLost(pass));
  }

  async reconcile(pass: Pass, inputs: Fields): Promise<Outcome<unknown> | Absent> {
    const many = this.spec.many ?? false;
    const lost = await this.findLost(pass);
    const desired = await this.#code.desired(
      pass.primary,
      inputs,
      pass.contextWith(() => this.#current(pass)),
    );
    if (desired === absent) return absent;
    const wanted = desiredByKey(desired, many);
    const loss = await settleLoss(pass, this.spec, lost, wanted);
    if (loss && this.spec.onLost === 'deletePrimary') return loss;
    const claims = await this.#claims(pass);
    const members = new Map<string, Member>();
    this.#poll(pass);
    await forEachConcurrently(new Set([...wanted.keys(), ...claims.keys()]), async (key) => {
      const spec = wanted.get(key);
      if (!spec) await this.#discard(pass, key, claims.get(key)!, 'unwanted');
      else if (!lost.has(key)) members.set(key, await this.#converge(pass, key, spec, claims.get(key)));
    });
    return loss ?? summarize(members, many);
  }

  async remove(pass: Pass, removal: Removal): Promise<string | undefined> {
    const waiting: string[] = [];
    if (removal !== 'unwanted' && !(await pass.state.isCurrent())) pass.supersede();
    await forEachConcurrently(await this.#claims(pass), async ([key, claim]) => {
      if (!(await this.#discard(pass, key, claim, removal))) waiting.push(`${this.#title(key)} is being deleted`);
    });
    return firstOf(waiting);
  }

  async #converge(pass: Pass, key: string, desired: object, recorded: Claim | undefined): Promise<Member> {
    const { primary, context } = pass;
    const code = this.#code;
    const title = this.#title(key);
    const location = code.location?.(desired, primary, context);
    const elsewhere = !!recorded && !recorded.deleting && (await this.#isElsewhere(pass, key, recorded, location));
    const moves = elsewhere && this.spec.update !== 'never';
    if (moves) {
      await this.#refuseIfFollowed(pass, key);
      await this.#fetch(pass, key, probeOf(location));
    }
    // A deletion that has begun may not be reversible, so it is seen through before the resource is made again.
    const replaced = recorded && (recorded.deleting || moves);
    if (replaced && !(await this.#discard(pass, key, recorded, 'unwanted'))) {
      return { title, value: undefined, readiness: 'it is being deleted, to be made again' };
    }
    const kept = replaced ? undefined : recorded;
    const actual =
      (kept &&
        (await this.#maintain(pass, key, desired, kept, elsewhere ? kept.location : (location ?? kept.location)))) ??
      (await this.#create(pass, key, desired, kept, location));
    if (!actual) return { title, value: undefined, readiness: notYetCreated };
    const readiness = code.ready ? authorReadiness(await code.ready(actual, primary, context)) : true;
    return { title, value: actual, readiness };
  }

  /** A resource that is older than `location()` is where that says, unless it is found only without a location. */
  async #isElsewhere(pass: Pass, key: string, claim: Claim, location: string | undefined): Promise<boolean> {
    if (location === undefined) return false;
    if (claim.location !== undefined) return claim.location !== location;
    return !(await this.#fetch(pass, key, { ...claim, location })) && !!(await this.#fetch(pass, key, claim));
  }

  /** Deleting a resource that others rest on would fail for ever, or take them with it. */
  async #refuseIfFollowed(pass: Pass, key: string): Promise<void> {
    for (const name of this.#followers) {
      if ((await pass.state.records(storedNames({ name })[0]!)).size === 0) continue;
      throw new TerminalError(`${key || 'It'} cannot move while ${name} depends on it. Change its location back.`);
    }
  }

  /** Brings a recorded resource, and its record, up to date. Returns nothing if it does not exist. */
  async #maintain(
    pass: Pass,
    key: string,
    desired: object,
    recorded: Claim,
    location: string | undefined,
  ): Promise<Actual | undefined> {
    const claim = { ...recorded, location, restored: undefined };
    const found = await this.#fetch(pass, key, claim);
    if (!found) return undefined;
    const fits = this.spec.update === 'never' || (await this.#matches(pass, found, desired));
    const actual = fits ? found : await this.#update(pass, key, desired, found);
    if (recorded.id !== actual.id || recorded.location !== claim.location || recorded.restored)
      await this.#record(pass, key, { ...claim, id: actual.id });
    return actual;
  }

  /** Returns nothing in a plan. */
  async #create(
    pass: Pass,
    key: string,
    desired: object,
    recorded: Claim | undefined,
    location: string | undefined,
  ): Promise<Actual | undefined> {
    const { primary, context } = pass;
    if (recorded?.id !== undefined && isGuarded(this.spec)) pass.supersede();
    // A location that cannot be reached must fail here. Once recorded, it would have to be reached to be left.
    if (location !== undefined && location !== recorded?.location) await this.#fetch(pass, key, probeOf(location));
    if (this.#planned(pass, 'create', key)) return undefined;
    const claim = claimToCreate(recorded, location);
    if (claim !== recorded) {
      await pass.confirmPrimary();
      await this.#record(pass, key, claim);
    } else if (!(await pass.state.isCurrent())) pass.supersede();
    context.signal.throwIfAborted();
    const created = await this.#code.create(desired, refOf(key, claim), primary, context);
    const actual = this.#wrote(pass, 'create', key, created);
    await this.#record(pass, key, { ...claim, id: actual.id });
    return actual;
  }

  async #update(pass: Pass, key: string, desired: object, actual: Actual): Promise<Actual> {
    const { primary, context } = pass;
    // The runtime cannot know which of an external resource's fields are secret, so a plan shows no values.
    const paths = Object.entries(desired)
      .flatMap(([name, value]) => diffValues(actual[name], value, name))
      .map(({ path }) => ({ path }));
    if (this.#planned(pass, 'update', key, paths)) return actual;
    context.signal.throwIfAborted();
    return this.#wrote(pass, 'update', key, await this.#code.update(actual, desired, primary, context));
  }

  #wrote(pass: Pass, verb: string, key: string, result: unknown): Actual {
    pass.journal.push(`${verb} external ${this.#title(key)}`);
    if (typeof (result as Actual | undefined)?.id !== 'string')
      throw new Error(`${verb}() must return the resource with its id, as a string`);
    return result as Actual;
  }

  /** Returns whether the resource is gone, or with `onDelete: retain` forgotten. */
  async #discard(pass: Pass, key: string, claim: Claim, removal: Removal): Promise<boolean> {
    const { primary, context } = pass;
    const retain = this.spec.onDelete === 'retain';
    if (pass.plan) {
      if (retain || (await this.#fetch(pass, key, claim))) this.#planned(pass, retain ? 'release' : 'delete', key);
      return true;
    }
    if (removal === 'unwanted') await pass.confirmPrimary();
    const actual = retain ? undefined : await this.#fetch(pass, key, claim);
    if (actual) {
      const deleting = { ...claim, id: actual.id, deleting: true };
      if (removal === 'unwanted') await this.#record(pass, key, deleting);
      context.signal.throwIfAborted();
      await this.#code.delete(actual, primary, context);
      pass.journal.push(`delete external ${this.#title(key)}`);
      const remains = await this.#fetch(pass, key, deleting);
      if (remains && !(await this.#code.deleted?.(remains, primary, context))) {
        pass.wakeWithin(deletionPoll);
        return false;
      }
    }
    if (actual) announce(pass, { reason: 'DependentDeleted', message: `Deleted the external ${this.#title(key)}` });
    if (retain) announce(pass, { reason: 'DependentReleased', message: `Released the external ${this.#title(key)}` });
    await this.#record(pass, key, undefined);
    return true;
  }

  async #current(pass: Pass): Promise<unknown> {
    const found = new Map<string, Actual>();
    await forEachConcurrently(await this.#claims(pass), async ([key, claim]) => {
      const actual = await this.#fetch(pass, key, claim);
      if (actual) found.set(key, actual);
    });
    return this.spec.many ? new Map(sortedEntries(found)) : found.get('');
  }

  async #matches({ primary, context }: Pass, actual: Actual, desired: object): Promise<boolean> {
    if (this.#code.matches) return this.#code.matches(actual, desired, primary, context);
    return Object.entries(desired).every(([name, value]) => jsonEqual(value ?? null, field(actual, name) ?? null));
  }

  #fetch({ primary, context }: Pass, key: string, claim: Claim): Promise<Actual | undefined> {
    return this.#code.fetch(refOf(key, claim), primary, context) as Promise<Actual | undefined>;
  }

  async #claims(pass: Pass): Promise<Map<string, Claim>> {
    return new Map(await pass.state.records<Claim>(this.#storedName));
  }

  #record(pass: Pass, key: string, claim: Claim | undefined): Promise<void> {
    return pass.state.record(this.#storedName, key, claim);
  }

  #planned(
    { plan }: Pass,
    action: PlannedChange['action'],
    key: string,
    fields: PlannedChange['fields'] = [],
  ): boolean {
    plan?.push({ action, dependent: this.name, kind: 'external', object: this.#title(key), fields });
    return plan !== undefined;
  }

  #poll(pass: Pass): void {
    if (this.spec.trigger !== false) pass.wakeWithin(this.#code.pollInterval);
  }

  #title(key: string): string {
    return key ? `${this.name} ${key}` : this.name;
  }
}
