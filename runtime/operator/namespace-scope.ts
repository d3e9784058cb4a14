import { Cache, type CacheSetting } from '../cache/cache.js';
import { Namespace } from '../kinds/index.js';
import { listedNamespaces, namespaceSelectorOf, type Namespaces } from '../model/namespaces.js';

/** Follows the `namespaces` setting, and says which namespaces it comes to at each moment. */
export class NamespaceScope {
  readonly #setting: CacheSetting;
  readonly #own: string;
  readonly #apply: (namespaces: readonly string[] | undefined) => void;
  #selected: Cache | undefined;

  constructor(setting: CacheSetting, own: string, apply: (namespaces: readonly string[] | undefined) => void) {
    this.#setting = setting;
    this.#own = own;
    this.#apply = apply;
  }

  /** The cache of Namespaces, if they are chosen by label. */
  get cache(): Cache | undefined {
    return this.#selected;
  }

  set(namespaces: Namespaces): void {
    const labelSelector = namespaceSelectorOf(namespaces);
    if (labelSelector === undefined) {
      this.stop();
      return this.#apply(listedNamespaces(namespaces, this.#own));
    }
    const cache = new Cache({ kind: Namespace, labelSelector, metadataOnly: true }, this.#setting);
    const update = (): void => {
      if (cache.synced()) this.#apply([...cache.entries()].map(([name]) => name));
    };
    cache.onChange(({ before, after }) => (before && after ? undefined : update()));
    cache.onState(update);
    this.stop();
    this.#selected = cache;
    cache.cover(undefined);
  }

  stop(): void {
    this.#selected?.stop();
    this.#selected = undefined;
  }
}
