import type { Api, Item, Plural } from './api.js';
import type { Random } from './random.js';

/** What the workload has done to one primary, from its creation on. */
export interface Life {
  readonly plural: Plural;
  readonly name: string;
  readonly uid: string;
  /** Every spec that it has had, oldest first. */
  readonly specs: Item['spec'][];
  deleted: boolean;
  /** Whether the workload deleted its Pod. */
  podKilled: boolean;
  /** The first Pod that was seen for it. */
  podUid?: string;
}

const kinds = { webpages: 'WebPage', sites: 'Site', streamclusters: 'StreamCluster', streamjobs: 'StreamJob' };
const counts = { webpages: 80, sites: 30, streamclusters: 20, streamjobs: 70 };
type Primary = keyof typeof kinds;

/** Makes, edits and deletes 200 primaries, and meddles with their children. */
export class Workload {
  /** By uid. */
  readonly lives = new Map<string, Life>();
  readonly #slots = Object.entries(counts).flatMap(([plural, count]) =>
    Array.from({ length: count }, (_, i) => ({ plural: plural as Primary, name: `${plural}${i}` })),
  );
  readonly #api: Api;
  readonly #random: Random;

  constructor(api: Api, random: Random) {
    this.#api = api;
    this.#random = random;
  }

  async populate(): Promise<void> {
    for (const { plural, name } of this.#slots) await this.#create(plural, name);
  }

  async step(): Promise<void> {
    const { plural, name } = this.#random.pick(this.#slots);
    const choice = this.#random.below(10);
    const current = await this.#api.send('GET', plural, name);
    if (!current) return this.#create(plural, name);
    const life = this.lives.get(current.metadata.uid)!;
    if (choice < 5) {
      const edited = await this.#api.send('PATCH', plural, name, { spec: this.#spec(plural) });
      if (edited) life.specs.push(edited.spec);
    } else if (choice < 7) {
      life.deleted = true;
      await this.#api.send('DELETE', plural, name);
      if (choice === 6) await this.#create(plural, name);
    } else await this.#meddle(life, current);
  }

  async #meddle(life: Life, { status }: Item): Promise<void> {
    const { plural, name } = life;
    if (plural === 'streamjobs') {
      // Only a Pod that the job has reported on is known to be recorded: the documented window is left out.
      if (!status?.conditions?.some((x) => x.type === 'Ready' && x.status === 'True')) return;
      const pod = await this.#api.send('GET', 'pods', `${name}-runner`);
      if (pod?.metadata.ownerReferences?.[0]?.uid !== life.uid) return;
      life.podUid ??= pod.metadata.uid;
      if (this.#random.below(2) === 0) return;
      life.podKilled = true;
      await this.#api.send('DELETE', 'pods', pod.metadata.name);
    } else if (plural === 'sites') {
      const page = `${name}-${this.#random.pick(['a', 'b'])}`;
      await (this.#random.below(2)
        ? this.#api.send('DELETE', 'webpages', page)
        : this.#api.send('PATCH', 'webpages', page, { spec: { html: 'drift' } }));
    } else if (plural === 'webpages') {
      await this.#random.pick([
        () => this.#api.send('DELETE', 'configmaps', `${name}-html`),
        () => this.#api.send('DELETE', 'services', `${name}-service`),
        () => this.#api.send('DELETE', 'deployments', `${name}-server`),
        () => this.#api.send('PATCH', 'configmaps', `${name}-html`, { data: { 'index.html': 'drift' } }),
        () => this.#api.send('PATCH', 'configmaps', `${name}-html`, { metadata: { labels: null } }),
        () => this.#api.send('PATCH', 'deployments', `${name}-server`, { spec: { replicas: 9 } }),
      ])();
    }
  }

  async #create(plural: Primary, name: string): Promise<void> {
    const body = {
      apiVersion: 'demo.example.com/v1',
      kind: kinds[plural],
      metadata: { name },
      spec: this.#spec(plural),
    };
    const made = await this.#api.send('POST', plural, '', body);
    if (made)
      this.lives.set(made.metadata.uid, {
        plural,
        name,
        uid: made.metadata.uid,
        specs: [made.spec],
        deleted: false,
        podKilled: false,
      });
  }

  #spec(plural: Primary): Item['spec'] {
    const random = this.#random;
    const html = (): string => `<p>${random.below(1e6)}</p>`;
    if (plural === 'webpages')
      return { html: html(), replicas: random.below(3), hosts: random.some(['a.example.com', 'b.example.com']) };
    if (plural === 'sites') return { pages: random.some(['a', 'b', 'c']).map((name) => ({ name, html: html() })) };
    if (plural === 'streamclusters') return { port: 1 + random.below(9999) };
    return {
      clusterName: `streamclusters${random.below(counts.streamclusters + 2)}`,
      image: `job:${random.below(100)}`,
    };
  }
}
