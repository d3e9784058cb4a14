// The oracle's and the workload's own way to the API server. It shares no code with the runtime.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { json } from 'node:stream/consumers';

/** As much of any object as the oracle reads. */
export interface Item {
  metadata: {
    name: string;
    uid: string;
    generation?: number;
    deletionTimestamp?: string;
    finalizers?: string[];
    ownerReferences?: { uid: string; controller?: boolean }[];
  };
  data?: Record<string, string>;
  spec: {
    html?: string;
    replicas?: number;
    hosts?: string[];
    pages?: { name: string; html: string }[];
    port?: number;
    clusterName?: string;
    image?: string;
    selector?: Record<string, string>;
    template?: { metadata: { labels: Record<string, string> } };
    rules?: { host: string }[];
    containers?: { image: string }[];
  };
  status?: { conditions?: { type: string; status: string; message?: string }[]; [field: string]: unknown };
}

const demo = '/apis/demo.example.com/v1';
const prefixes = {
  webpages: demo,
  sites: demo,
  streamclusters: demo,
  streamjobs: demo,
  configmaps: '/api/v1',
  services: '/api/v1',
  pods: '/api/v1',
  deployments: '/apis/apps/v1',
  ingresses: '/apis/networking.k8s.io/v1',
  leases: '/apis/coordination.k8s.io/v1',
};

export type Plural = keyof typeof prefixes;

/** Requests in one namespace. A 404 or 409 gives `undefined`. */
export class Api {
  readonly #server: string;
  readonly #token: string;
  readonly #agent: Agent;
  readonly #namespace: string;

  constructor(kubeconfig: string, namespace: string) {
    const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
    this.#server = clusters[0].cluster.server;
    this.#token = users[0].user.token;
    this.#agent = new Agent({ ca: readFileSync(clusters[0].cluster['certificate-authority']), keepAlive: true });
    this.#namespace = namespace;
  }

  async list(plural: Plural): Promise<Item[]> {
    return ((await this.send('GET', plural, '')) as unknown as { items: Item[] }).items;
  }

  send(method: string, plural: Plural, name: string, body?: object): Promise<Item | undefined> {
    const url = `${this.#server}${prefixes[plural]}/namespaces/${this.#namespace}/${plural}${name && `/${name}`}`;
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${this.#token}`, 'content-type': type };
    return new Promise((resolve, reject) => {
      request(url, { method, headers, agent: this.#agent }, (response) => {
        const code = response.statusCode!;
        json(response).then((answer) => {
          if (code < 300) resolve(answer as Item);
          else if (code === 404 || code === 409) resolve(undefined);
          else if (code === 429) setTimeout(() => resolve(this.send(method, plural, name, body)), 500);
          else reject(new Error(`${method} ${url}: ${JSON.stringify(answer)}`));
        }, reject);
      })
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}
