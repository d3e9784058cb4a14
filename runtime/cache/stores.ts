import type { Snapshot } from '../client/list-watch.js';
import { isLater, keyOf, type AnyObject } from '../kube/object.js';
import { Store, type StoreListener } from './store.js';

/** Stands for every namespace that a watch sends. */
export const everywhere = '';

/** What stores work with. */
export interface StoresOptions {
  /** Turns a received object into the one to keep. */
  readonly normalize: (object: AnyObject) => AnyObject;
  /** Whether two kept objects of one version read the same. By default they are compared as JSON. */
  readonly alike?: (a: AnyObject, b: AnyObject) => boolean;
  /** The last argument says whether the change comes from a store's first list. */
  readonly onChange: (...change: [...Parameters<StoreListener>, initial: boolean]) => void;
}

/** A list that is on its way into some stores. */
export interface Listing {
  readonly keep: (object: AnyObject) => AnyObject | undefined;
  readonly finish: (snapshot: Snapshot) => void;
}

interface Part {
  readonly store: Store;
  /** Events that came before its first list was in. That list may be older than they are. */
  backlog: [AnyObject['metadata'], AnyObject | undefined][];
  /** The version of a list of this namespace alone, which can be ahead of the watch. */
  listedAt: string | undefined;
}

/** Where the objects of one watch go: all into one store, or those of each chosen namespace into its own. */
export class Stores {
  /** The namespaces that have had no list yet. */
  readonly unfilled: Set<string> = new Set();
  readonly #parts = new Map<string, Part>();
  readonly #options: StoresOptions;

  constructor(options: StoresOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#parts.size;
  }

  storeFor(namespace: string | undefined): Store | undefined {
    return this.#parts.get(this.#nameFor(namespace))?.store;
  }

  /** Whether the store of a namespace has had a list. Without a namespace: whether all have. */
  filled(namespace?: string): boolean {
    return namespace === undefined ? this.unfilled.size === 0 : !this.unfilled.has(this.#nameFor(namespace));
  }

  add(namespace: string): void {
    const { onChange, alike } = this.#options;
    const store = new Store((key, before, after) => onChange(key, before, after, this.unfilled.has(namespace)), alike);
    this.#parts.set(namespace, { store, backlog: [], listedAt: undefined });
    this.unfilled.add(namespace);
  }

  /** Drops a namespace, and announces its objects as gone. */
  remove(namespace: string): void {
    const { store } = this.#parts.get(namespace)!;
    this.#parts.delete(namespace);
    this.unfilled.delete(namespace);
    for (const [key, before] of store.entries()) this.#options.onChange(key, before, undefined, false);
  }

  /** Call before sending a list of one namespace, or of all. Those that are added later take nothing from it. */
  beginList(only?: string): Listing {
    const names = only === undefined ? [...this.#parts.keys()] : [only];
    const targets = new Map(
      names.map((name) => {
        const part = this.#parts.get(name)!;
        // The list will be newer than all that has come so far.
        part.backlog = [];
        return [name, { part, begun: part.store.beginList(), objects: new Map<string, AnyObject>() }];
      }),
    );
    const targetOf = ({ metadata }: AnyObject) => targets.get(this.#nameFor(metadata.namespace));
    return {
      keep: (object) => targetOf(object)?.part.store.reuse(keyOf(object.metadata), this.#options.normalize(object)),
      finish: ({ objects, resourceVersion }) => {
        for (const object of objects) targetOf(object)!.objects.set(keyOf(object.metadata), object);
        for (const [name, { part, begun, objects: listed }] of targets) {
          if (this.#parts.get(name) !== part) continue;
          part.store.replace(listed, resourceVersion, begun);
          part.listedAt = only === undefined ? undefined : resourceVersion;
          for (const event of part.backlog.splice(0)) advance(part, ...event);
          this.unfilled.delete(name);
        }
      },
    };
  }

  /** Takes a watch event. */
  receive(object: AnyObject, deleted: boolean): void {
    const { metadata } = object;
    const name = this.#nameFor(metadata.namespace);
    const part = this.#parts.get(name);
    if (!part) return;
    // A response of the same version is preferred: just after a CRD's edit, the watch still prunes the new fields.
    const kept = deleted
      ? undefined
      : (part.store.known(keyOf(metadata), metadata.resourceVersion) ?? this.#options.normalize(object));
    if (this.unfilled.has(name)) part.backlog.push([metadata, kept]);
    else advance(part, metadata, kept);
  }

  bookmark(resourceVersion: string): void {
    for (const { store } of this.#parts.values()) {
      if (isLater(resourceVersion, store.position)) store.bookmark(resourceVersion);
    }
  }

  #nameFor(namespace: string | undefined): string {
    return this.#parts.has(everywhere) ? everywhere : (namespace ?? everywhere);
  }
}

function advance({ store, listedAt }: Part, metadata: AnyObject['metadata'], object: AnyObject | undefined): void {
  if (!listedAt || isLater(metadata.resourceVersion, listedAt)) store.advance(keyOf(metadata), metadata, object);
}
