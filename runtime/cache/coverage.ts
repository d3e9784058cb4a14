import { latestVersion, type Collection } from '../client/list-watch.js';
import { resourceName } from '../kube/kind.js';
import { Informer, type InformerOptions } from './informer.js';
import { everywhere } from './stores.js';

/** The informers of one cache: one for all namespaces, one that the chosen namespaces share, or one for each. */
export class Coverage {
  readonly #collection: Collection;
  readonly #options: InformerOptions;
  readonly #byNamespace = new Map<string, Informer>();
  /** Watches the whole cluster, and keeps only the objects of its namespaces. */
  #shared: Informer | undefined;
  readonly #stop = new AbortController();
  /** Whether one namespace could be read after the shared watch was last refused. */
  #readableAlone = false;
  /** Whether the operator has turned out to have its rights namespace by namespace. */
  #confined = false;
  readonly informers: Set<Informer> = new Set();

  constructor(collection: Collection, options: InformerOptions) {
    this.#collection = collection;
    this.#options = options;
  }

  /** The namespaces that are held, or only `everywhere`. */
  get namespaces(): string[] {
    return [...this.#byNamespace.keys()];
  }

  informerFor(namespace: string | undefined): Informer | undefined {
    return this.#byNamespace.get(everywhere) ?? this.#byNamespace.get(namespace ?? everywhere);
  }

  /** Holds exactly these namespaces. With `share`, the new ones are read from one watch of the whole cluster. */
  set(namespaces: readonly string[], share: boolean): void {
    const wanted = new Set(namespaces);
    for (const namespace of this.#byNamespace.keys()) if (!wanted.has(namespace)) this.#drop(namespace);
    const added = [...wanted].filter((namespace) => !this.#byNamespace.has(namespace));
    if (!share || this.#confined) for (const namespace of added) this.#watchAlone(namespace);
    else if (added.length > 0) this.#watchTogether(added);
  }

  stop(): void {
    this.#stop.abort();
    for (const informer of this.informers) informer.stop();
  }

  #watchAlone(namespace: string): void {
    const informer = new Informer({ ...this.#collection, namespace: namespace || undefined }, this.#options);
    this.informers.add(informer);
    this.#byNamespace.set(namespace, informer);
  }

  #watchTogether(namespaces: readonly string[]): void {
    if (this.#shared) this.#shared.add(namespaces);
    else {
      const onForbidden = (): Promise<boolean> => this.#splitIfConfined();
      this.#shared = new Informer(this.#collection, { ...this.#options, onForbidden }, namespaces);
      this.informers.add(this.#shared);
    }
    for (const namespace of namespaces) this.#byNamespace.set(namespace, this.#shared);
  }

  #drop(namespace: string): void {
    const informer = this.#byNamespace.get(namespace)!;
    const shared = informer === this.#shared;
    this.#byNamespace.delete(namespace);
    if (informer.stores.size === 1) {
      informer.stop();
      this.informers.delete(informer);
      if (shared) this.#shared = undefined;
    }
    informer.stores.remove(shared ? namespace : everywhere);
  }

  /**
   * Gives each namespace a watch of its own, if the operator may read there what it may not in the whole cluster.
   * If it may do neither, as just before its ClusterRole is bound, the shared watch keeps trying. That binding can
   * come between the refusal and our question, so it takes a second refusal to be sure.
   */
  async #splitIfConfined(): Promise<boolean> {
    const { transport, log, onState } = this.#options;
    const { signal } = this.#stop;
    const sharing = (): string[] => this.namespaces.filter((each) => this.#byNamespace.get(each) === this.#shared);
    const candidates = sharing();
    // Any one namespace may lack its Role, so each try asks another.
    const namespace = candidates[Math.floor(Math.random() * candidates.length)];
    const allowed = await latestVersion(transport, { ...this.#collection, namespace }, signal).catch(() => false);
    const again = this.#readableAlone;
    this.#readableAlone = !!allowed && !signal.aborted;
    if (!this.#readableAlone || !again) return this.#readableAlone;
    log.info(`Watching ${resourceName(this.#collection.kind)} in each namespace, for want of cluster-wide rights`);
    this.#confined = true;
    for (const each of sharing()) {
      this.#drop(each);
      this.#watchAlone(each);
    }
    onState();
    return true;
  }
}
