import { diffValues, leadingKeys } from '../api/diff.js';
import { canonical, jsonEqual, type Fields } from '../api/json.js';
import type { AnyObject } from '../api/object.js';
import type { PatchOperation } from '../client/client.js';
import { ApiError } from '../client/errors.js';
import { findCollisions } from './collisions.js';
import { fieldsNamed, isAllocated, type DryRuns } from './dry-runs.js';
import { entriesAfterTakeOver, hasFormerManager, isFirstApply, originsIn, type Origin } from './field-managers.js';
import { fieldsOf, setAt, valueAt, type Entry } from './field-set.js';
import type { Complete } from './manifest.js';
import { contentOf, jsonPatch, leavesOf, merged, pathOf, surplusOf, without, type Surplus } from './surplus.js';
import type { Tracking } from './tracking.js';

/** What to find the way for. */
export interface UpdateRequest {
  readonly manifest: Complete;
  /** The object as the reconcile knows it. */
  readonly current: AnyObject;
  /** The same as the server has it, with all of its `managedFields`. */
  readonly live: () => Promise<AnyObject>;
  readonly dryRuns: DryRuns;
  readonly tracking: Tracking;
  /** The places that belong to others, whoever owns them now. */
  readonly handedOver: readonly (readonly string[])[];
}

/** An object can be brought in line where it is: by `patch`, if there is anything in it, and then by an apply. */
export interface InPlace {
  readonly way: 'inPlace';
  readonly patch: readonly PatchOperation[];
  /** The object as it will be. */
  readonly result: AnyObject;
  /** The paths of what others had added, and that has to go. */
  readonly displaced: readonly string[];
  /** For an object that is being taken over, the paths of what it has beyond a fresh creation, and keeps. */
  readonly inherited: readonly string[];
  /** Why it could not be compared with a fresh creation, if so. */
  readonly unchecked?: ApiError | undefined;
}

/** Only a new object can be what is desired. */
export interface OnlyAsNew {
  readonly way: 'onlyAsNew';
  /** The server's refusal of the update. There is none where it ignores the change instead. */
  readonly refusal: ApiError | undefined;
  /** The fields that cannot change, as far as is known. */
  readonly paths: readonly string[];
  /** Why a new one would be refused too, if so. */
  readonly blocked: ApiError | undefined;
}

/** How many leftover defaults are tried one by one, after the server has refused to let them all go. */
const singleTries = 16;

/** Whether two values differ only in their numbers, as two addresses or ports that the server hands out do. */
function isAlike(a: unknown, b: unknown): boolean {
  const pattern = (value: unknown): string => canonical(value ?? null).replace(/[\da-f.:]*\d[\da-f.:]*/g, '0');
  return pattern(a) === pattern(b);
}

/**
 * Finds the way from an object to what a fresh creation would be, plus what others have added that does no harm.
 *
 * An apply alone does not get there. It keeps all that another manager owns or that nobody does, even where that is
 * a leftover or collides with what is desired. So the server is asked, by dry runs, which of those parts have to go:
 *
 * 1. Those that we set once and have dropped.
 * 2. Those without which it accepts an update that it had refused.
 * 3. Defaults that a fresh creation would not have, and that it then replaces with what that would have.
 */
export class UpdatePlanner {
  readonly #request: UpdateRequest;
  readonly #desired: Fields;
  /** The content that an apply leads to, and the parts to take out of it. */
  #base: Fields = {};
  #removed: Surplus[] = [];
  #surplus: Surplus[] = [];
  #leaves: Surplus[] = [];
  #originOf: (part: Surplus) => Origin = () => 'foreign';
  #unchecked: ApiError | undefined;
  readonly #tried = new Map<string, Promise<AnyObject | ApiError>>();

  constructor(request: UpdateRequest) {
    this.#request = request;
    this.#desired = contentOf(request.manifest);
  }

  /** It throws the server's refusal if no way leads there, as for an invalid manifest. */
  async plan(): Promise<InPlace | OnlyAsNew> {
    const applied = await this.#request.dryRuns.applied();
    const refusal = applied instanceof ApiError ? applied : undefined;
    const entries = applied instanceof ApiError ? await this.#startFromLive(applied) : this.#startFrom(applied);
    const dropped = this.#leaves.filter((part) => this.#originOf(part) === 'dropped');
    this.#removed = dropped;
    let result = refusal || dropped.length > 0 ? await this.#try([]) : applied;
    if (result instanceof ApiError) {
      const better = await this.#removeCollisions(fieldsNamed(result), () => true);
      if (!better) return this.#refused(refusal ?? result);
      result = better;
    }
    const final = await this.#removeLeftovers(result, dropped);
    if (Array.isArray(final)) return this.#onlyAsNew(undefined, final.map(pathOf));
    // An apply needs no help with a part that it removes, or that the server puts back anyway.
    const needed =
      refusal || this.#removed.some(({ steps }) => !jsonEqual(valueAt(final, steps), valueAt(applied, steps)));
    const managedFields = await this.#takeOver(entries);
    const patch = needed || (managedFields && dropped.length > 0) ? await this.#patchWithout([]) : [];
    if (refusal && patch.length === 0) throw refusal;
    if (managedFields) patch.push({ op: 'add', path: '/metadata/managedFields', value: managedFields });
    const displaced = this.#removed.filter((part) => this.#originOf(part) === 'foreign').map(pathOf);
    return {
      way: 'inPlace',
      patch,
      result: needed ? final : (applied as AnyObject),
      displaced,
      inherited: await this.#inherited(),
      unchecked: this.#unchecked,
    };
  }

  #startFrom(object: AnyObject, content = contentOf(object), more: readonly Entry[] = []): readonly Entry[] {
    const { current, tracking, handedOver } = this.#request;
    const entries = object.metadata.managedFields ?? [];
    const shape = fieldsOf([...entries, ...(current.metadata.managedFields ?? []), ...more]);
    const isHandedOver = ({ steps }: Surplus): boolean =>
      handedOver.some((x) => x.every((step, i) => step === steps[i]));
    this.#base = content;
    this.#originOf = originsIn(entries, current, tracking);
    this.#surplus = surplusOf(content, this.#desired, shape).filter((part) => !isHandedOver(part));
    this.#leaves = this.#surplus
      .flatMap((part) => leavesOf(part, setAt(shape, part.steps)))
      .filter((part) => !isHandedOver(part));
    return entries;
  }

  /** Works out what the refused apply would have led to. */
  async #startFromLive(refusal: ApiError): Promise<readonly Entry[]> {
    const { dryRuns } = this.#request;
    if (refusal.code !== 500 && fieldsNamed(refusal).length === 0) throw refusal;
    const [live, fresh] = await Promise.all([this.#request.live(), dryRuns.fresh()]);
    // An apply gives 500 for a manifest that does not fit the schema, and also for a stored object that no longer does.
    if (fresh instanceof ApiError && (refusal.code === 500 || (await dryRuns.asNew()).state === 'invalid'))
      throw refusal;
    const more = fresh instanceof ApiError ? [] : (fresh.metadata.managedFields ?? []);
    const content = contentOf(live);
    const shape = fieldsOf([...(live.metadata.managedFields ?? []), ...more, { fieldsV1: { 'f:metadata': {} } }]);
    return this.#startFrom(
      live,
      { ...(merged(content, this.#desired, shape) as Fields), metadata: content.metadata },
      more,
    );
  }

  /** The patch to the base without the parts chosen so far, and these too. */
  async #patchWithout(more: readonly Surplus[]): Promise<PatchOperation[]> {
    const live = contentOf(await this.#request.live());
    const parts = [...this.#removed, ...more];
    const isDesired = (steps: readonly string[]): boolean => valueAt(this.#desired, steps) !== undefined;
    // Our labels and the hash are left to the apply, so that after a crash between the two the update starts again.
    const gone = parts.filter(({ keys }) => keys[0] === 'metadata').map((part) => placeIn(live, part));
    const { metadata } = without(
      live,
      gone.flatMap((x) => x ?? []),
      isDesired,
    ) as Fields;
    return jsonPatch(live, { ...(without(this.#base, parts, isDesired) as Fields), metadata });
  }

  async #try(more: readonly Surplus[]): Promise<AnyObject | ApiError> {
    const patch = await this.#patchWithout(more);
    const id = JSON.stringify(patch);
    if (!this.#tried.has(id)) this.#tried.set(id, this.#request.dryRuns.patched(patch));
    return this.#tried.get(id)!;
  }

  /** Removes the fewest parts around some fields after which the server accepts the object, and it passes a test. */
  async #removeCollisions(
    named: readonly string[],
    test: (result: AnyObject) => boolean,
  ): Promise<AnyObject | undefined> {
    if (named.length === 0) return undefined;
    const isForeign = (part: Surplus): number => Number(this.#originOf(part) === 'foreign');
    const parts = this.#surplus
      .filter((part) => part.keys[0] !== 'metadata' && !this.#removed.includes(part))
      .sort((a, b) => isForeign(a) - isForeign(b));
    const collisions = await findCollisions(parts, named, async (more) => {
      const result = await this.#try(more);
      return !(result instanceof ApiError) && test(result);
    });
    if (!collisions) return undefined;
    const result = (await this.#try(collisions)) as AnyObject;
    this.#removed = [...this.#removed, ...collisions];
    return result;
  }

  /** Removes the defaults that a fresh creation would not have. Returns the dropped parts that cannot go, if any. */
  async #removeLeftovers(result: AnyObject, dropped: readonly Surplus[]): Promise<AnyObject | Surplus[]> {
    const inContent = ({ keys }: Surplus): boolean => keys[0] !== 'metadata';
    const present = (part: Surplus): boolean => inContent(part) && valueAt(result, part.steps) !== undefined;
    // A node port that is given up may come back as another, and clients outside the cluster know the old one.
    const unowned = this.#leaves.filter((x) => this.#originOf(x) === 'unowned' && present(x) && !isAllocated(x.keys));
    if (unowned.length === 0 && !dropped.some(present)) return result;
    const fresh = await this.#freshOr(result, unowned, dropped);
    const differs = (object: AnyObject, { steps }: Surplus): boolean =>
      !jsonEqual(valueAt(object, steps), valueAt(fresh, steps));
    const leftovers = await this.#removable(
      unowned.filter((part) => differs(result, part)),
      differs,
    );
    if (leftovers.length > 0) {
      const better = await this.#try(leftovers);
      if (!(better instanceof ApiError)) [result, this.#removed] = [better, [...this.#removed, ...leftovers]];
    }
    const stuckIn = (object: AnyObject): Surplus[] =>
      dropped.filter((part) => {
        const value = valueAt(object, part.steps);
        return inContent(part) && value !== undefined && !isAlike(value, valueAt(fresh, part.steps));
      });
    const stuck = stuckIn(result);
    if (stuck.length === 0) return result;
    // The server may be copying it back from an alias that someone else owns, as `serviceAccount` is one.
    return (await this.#removeCollisions(stuck.map(pathOf), (object) => stuckIn(object).length === 0)) ?? stuck;
  }

  /** Those of some parts that the server, when they are left out, replaces with what a fresh creation has. */
  async #removable(
    parts: readonly Surplus[],
    differs: (object: AnyObject, part: Surplus) => boolean,
  ): Promise<Surplus[]> {
    if (parts.length === 0) return [];
    const together = await this.#try(parts);
    if (!(together instanceof ApiError)) return parts.filter((part) => !differs(together, part));
    const found: Surplus[] = [];
    if (parts.length > 1)
      for (const part of parts.slice(0, singleTries)) found.push(...(await this.#removable([part], differs)));
    return found;
  }

  /** A fresh creation. Where none may be tried, as under a full quota, the defaults that an update gets stand in for it. */
  async #freshOr(result: AnyObject, unowned: readonly Surplus[], dropped: readonly Surplus[]): Promise<Fields> {
    const fresh = await this.#request.dryRuns.fresh();
    if (!(fresh instanceof ApiError)) return fresh;
    this.#unchecked = fresh;
    const reset = await this.#try(unowned);
    if (reset instanceof ApiError) return result;
    // What does not come back may be from a webhook that acts only on creation, unless it is a copy of a dropped value.
    const doubtful = unowned.filter(
      ({ steps, value }) => valueAt(reset, steps) === undefined && !dropped.some((part) => part.value === value),
    );
    const sure = doubtful.length > 0 ? await this.#try(unowned.filter((part) => !doubtful.includes(part))) : reset;
    const guess = sure instanceof ApiError ? result : sure;
    // An update keeps a Service headless, and no creation makes one so unasked.
    const headless = dropped.filter(({ keys, value }) => keys.at(-1) === 'clusterIP' && value === 'None');
    return without(guess, headless, () => true) as Fields;
  }

  async #takeOver(entries: readonly Entry[]): Promise<Entry[] | undefined> {
    const { current, tracking, dryRuns } = this.#request;
    const first = isFirstApply(current, tracking);
    if (!first && !hasFormerManager(current, tracking)) return undefined;
    const [live, fresh] = await Promise.all([this.#request.live(), first ? dryRuns.fresh() : undefined]);
    const made = {
      desired: this.#desired,
      fresh: fresh && !(fresh instanceof ApiError) ? contentOf(fresh) : undefined,
    };
    return entriesAfterTakeOver(live, entries, tracking, first ? made : undefined);
  }

  /** Nothing tells whether an older `desired()` set these before a backup, or someone else did. */
  async #inherited(): Promise<string[]> {
    const { current, tracking, dryRuns } = this.#request;
    const fresh = isFirstApply(current, tracking) ? await dryRuns.fresh() : undefined;
    if (!fresh || fresh instanceof ApiError) return [];
    return this.#surplus
      .filter((part) => part.keys[0] !== 'metadata' && !isAllocated(part.keys) && !this.#removed.includes(part))
      .filter((part) => this.#originOf(part) === 'foreign' && !isAlike(part.value, valueAt(fresh, part.steps)))
      .map(pathOf);
  }

  /** Names the fields behind a refusal, which may name no more than `spec`. */
  async #refused(refusal: ApiError): Promise<OnlyAsNew> {
    const named = fieldsNamed(refusal);
    if (named.length === 0) throw refusal;
    const [live, fresh] = await Promise.all([this.#request.live(), this.#request.dryRuns.fresh()]);
    const changes = diffValues(contentOf(live), fresh instanceof ApiError ? this.#desired : contentOf(fresh));
    const changed = [
      ...changes
        .filter(({ path, after }) => after !== undefined && setsPath(this.#desired, path))
        .map(({ path }) => path),
      ...this.#removed.map(pathOf),
    ];
    return this.#onlyAsNew(
      refusal,
      changed.filter((path) => named.some((field) => path.startsWith(field))),
    );
  }

  async #onlyAsNew(refusal: ApiError | undefined, paths: readonly string[]): Promise<OnlyAsNew> {
    const asNew = await this.#request.dryRuns.asNew();
    if (asNew.state === 'invalid') throw refusal ?? new Error(`The server keeps ${paths.join(', ')}`);
    return { way: 'onlyAsNew', refusal, paths, blocked: asNew.state === 'blocked' ? asNew.error : undefined };
  }
}

/** Whether `desired` sets a value at a path. */
function setsPath(desired: Fields, path: string): boolean {
  return (
    valueAt(
      desired,
      leadingKeys(path).map((key) => `f:${key}`),
    ) !== undefined
  );
}

/** The same part in another version of the object, where an item of a list may have another index. */
function placeIn(object: Fields, part: Surplus): Surplus | undefined {
  const value = valueAt(object, part.steps);
  const parent = valueAt(object, part.steps.slice(0, -1));
  if (value === undefined) return undefined;
  return Array.isArray(parent) ? { ...part, keys: [...part.keys.slice(0, -1), parent.indexOf(value)] } : part;
}
