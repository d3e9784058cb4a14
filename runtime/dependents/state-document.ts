import { deepFreeze, jsonEqual, type Fields } from '../api/json.js';
import { describe, isSecret } from '../api/kind.js';
import type { AnyObject } from '../api/object.js';
import type { ApiClient } from '../client/api-client.js';
import { hasCode, isStale } from '../client/errors.js';
import { finalizersWith } from './finalizers.js';
import { stateLabel, type StateStore } from './state-store.js';
import { annotations, binding, controllerOf } from './tracking.js';

/** Half of what a ConfigMap can hold. */
const stateLimit = 512 * 1024;

const documentKey = 'state.json';
const recordsKey = 'records.json';

/** One primary's state during one reconcile: the author's document, and the runtime's records of each dependent. */
export class StateDocument {
  readonly #store: StateStore;
  readonly #primary: AnyObject;
  readonly #client: ApiClient;
  readonly #dryRun: boolean;
  #object: AnyObject | undefined;
  #document: string | undefined;
  #records = new Map<string, Map<string, unknown>>();
  #loaded: Promise<void> | undefined;
  #confirmed: Promise<boolean> | undefined;
  /** Writes run one at a time. Changes made during one share the next. */
  #writing: Promise<unknown> = Promise.resolve();
  #nextWrite: Promise<void> | undefined;
  #broken: Error | undefined;

  constructor(store: StateStore, primary: AnyObject, client: ApiClient, dryRun: boolean) {
    this.#store = store;
    this.#primary = primary;
    this.#client = client;
    this.#dryRun = dryRun;
  }

  async get(): Promise<unknown> {
    await this.#load();
    return this.#document === undefined ? undefined : deepFreeze(this.#parse(this.#document));
  }

  async set(document: unknown): Promise<void> {
    const text = JSON.stringify(document);
    const size = Buffer.byteLength(text);
    if (size > stateLimit) {
      throw new Error(
        `The state is ${size} bytes and the limit is ${stateLimit}. Keep large data in a dependent or a database.`,
      );
    }
    await this.#load();
    this.#document = text;
    await this.save();
  }

  /** A dependent's records by key. */
  async records<T>(dependent: string): Promise<ReadonlyMap<string, T>> {
    await this.#load();
    return this.#recordsOf([dependent]) as Map<string, T>;
  }

  /** Stores or removes one record durably. */
  async record(dependent: string, key: string, value: object | undefined): Promise<void> {
    await this.#load();
    const records = this.#recordsOf([dependent]);
    if (value) records.set(key, value);
    else if (!records.delete(key)) return;
    await this.save();
  }

  /** Whether what this reconcile has read is what the server has. A cache can lag, above all on a new leader. */
  isCurrent(): Promise<boolean> {
    return (this.#confirmed ??= this.#load().then(() =>
      this.#inTurn(async () => {
        const live = await this.#store.find(this.#primary, this.#client, true);
        if (!live && this.#object)
          this.#store.options.cache.observeDeletion(this.#object.metadata, this.#object.metadata.uid);
        return jsonEqual(live?.data, this.#object?.data);
      }),
    ));
  }

  /** Whether the garbage collector has orphaned the state object, as it does when the primary is deleted that way. */
  async wasOrphaned(): Promise<boolean> {
    const live = await this.#store.find(this.#primary, this.#client, true);
    return !!live && !controllerOf(live);
  }

  /** Brings the labels and finalizer of an existing state object up to date, and makes one if `create` is set. */
  async maintain(create: boolean): Promise<void> {
    await this.#load();
    if (this.#object || create) await this.save();
  }

  /** Resolves once all changes so far are stored. */
  save(): Promise<void> {
    return (this.#nextWrite ??= this.#inTurn(async () => {
      this.#nextWrite = undefined;
      try {
        if (!this.#dryRun) await this.#write();
      } catch (error) {
        // What is in memory is no longer known to be stored, so nothing more in this reconcile may rely on it.
        throw (this.#broken = error as Error);
      }
    }));
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#writing.then(task);
    this.#writing = result.catch(() => undefined);
    return result;
  }

  /** Given former names too, it moves their records to the current one. */
  #recordsOf([name, ...former]: readonly string[]): Map<string, unknown> {
    const records = this.#records.get(name!) ?? new Map<string, unknown>();
    for (const old of former) {
      for (const [key, value] of this.#records.get(old) ?? []) if (!records.has(key)) records.set(key, value);
      this.#records.delete(old);
    }
    this.#records.set(name!, records);
    return records;
  }

  #load(): Promise<void> {
    if (this.#broken) return Promise.reject(this.#broken);
    return (this.#loaded ??= this.#store.find(this.#primary, this.#client, false).then((object) => {
      this.#object = object;
      const read = (key: string): string | undefined => {
        const text = (object?.data as Record<string, string> | undefined)?.[key];
        return text && isSecret(this.#store.kind) ? Buffer.from(text, 'base64').toString() : text;
      };
      this.#document = read(documentKey);
      const records = Object.entries(this.#parse(read(recordsKey) ?? '{}') as Record<string, Fields>);
      this.#records = new Map(records.map(([name, byKey]) => [name, new Map(Object.entries(byKey))]));
      for (const names of this.#store.options.dependents) this.#recordsOf(names);
    }));
  }

  #parse(text: string): unknown {
    try {
      return JSON.parse(text);
    } catch {
      throw new Error(
        `${describe(this.#store.kind, this.#object!.metadata)} does not hold valid JSON. Repair it by hand.`,
      );
    }
  }

  #data(): Record<string, string> {
    const records = [...this.#records]
      .filter(([, x]) => x.size > 0)
      .map(([name, x]) => [name, Object.fromEntries(x)] as const);
    const texts = { [documentKey]: this.#document, [recordsKey]: JSON.stringify(Object.fromEntries(records)) };
    const encoding = isSecret(this.#store.kind) ? 'base64' : 'utf8';
    return Object.fromEntries(
      Object.entries(texts).flatMap(([key, text]) =>
        text === undefined ? [] : [[key, Buffer.from(text).toString(encoding)]],
      ),
    );
  }

  async #write(): Promise<void> {
    if (this.#broken) throw this.#broken;
    const {
      kind,
      options: { tracking, held },
    } = this.#store;
    const primary = this.#primary;
    const data = this.#data();
    const labels = tracking.labelsFor(primary, stateLabel);
    const object = this.#object;
    if (!object) {
      const key = this.#store.keysFor(primary)[0]!;
      const metadata = {
        ...key,
        labels,
        annotations: { [annotations.owner]: binding(primary, key) },
        ownerReferences: [{ ...tracking.referenceTo(primary), blockOwnerDeletion: false }],
        finalizers: held ? [tracking.finalizer] : undefined,
      };
      this.#object = await this.#client.create(kind, { metadata, data }).catch((error: unknown) => {
        // Cleanup has to finish even where nothing more can be made.
        const closing = hasCode(error, 403) && error.causes.some(({ reason }) => reason === 'NamespaceTerminating');
        if (!closing || !primary.metadata.deletionTimestamp) throw error;
        return undefined;
      });
      return;
    }
    const { resourceVersion, finalizers: before = [], labels: present } = object.metadata;
    const finalizers = held ? finalizersWith(object, tracking, true) : before;
    if (jsonEqual(data, object.data) && jsonEqual(finalizers, before) && jsonEqual({ ...present, ...labels }, present))
      return;
    try {
      this.#object = await this.#client.patch(kind, object.metadata, {
        metadata: { resourceVersion, labels, finalizers },
        data,
      });
    } catch (error) {
      if (!isStale(error)) throw error;
      const live = await this.#store.find(primary, this.#client, true);
      if (!live) this.#store.options.cache.observeDeletion(object.metadata, object.metadata.uid);
      // Only someone else's change to the data is a real conflict.
      if (live && (!jsonEqual(live.data, object.data) || live.metadata.resourceVersion === resourceVersion))
        throw error;
      this.#object = live;
      await this.#write();
    }
  }
}
