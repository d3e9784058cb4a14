// What other people and tools do to a page's children.
import type { Item, Plural } from './api.js';

/** A strategic merge patch of one child. */
export interface ForeignEdit {
  readonly plural: Plural;
  /** The child's name, after its page's. */
  readonly child: string;
  readonly patch: object;
}

/** An edit that collides with nothing of the operator's, and so has to stay. */
export interface Addition extends ForeignEdit {
  readonly name: string;
  readonly isIn: (item: Item) => boolean | undefined;
}

const html = (patch: object): ForeignEdit => ({ plural: 'configmaps', child: 'html', patch });
const service = (patch: object): ForeignEdit => ({ plural: 'services', child: 'service', patch });
const server = (spec: object): ForeignEdit => ({ plural: 'deployments', child: 'server', patch: { spec } });
const pod = (spec: object): ForeignEdit => server({ template: { spec } });
const nginx = (fields: object): ForeignEdit => pod({ containers: [{ name: 'nginx', ...fields }] });
const replace = { $patch: 'replace' };

/** Edits that the operator has to undo: values, list keys, members of unions, and removals. */
export const damages: readonly ForeignEdit[] = [
  html({ data: { 'index.html': 'drift' } }),
  server({ replicas: 9 }),
  service({ spec: { ports: [{ port: 81 }, replace] } }),
  nginx({ ports: [{ containerPort: 81 }, replace] }),
  pod({ volumes: [{ name: 'html', configMap: null, hostPath: null, emptyDir: {} }] }),
  pod({ volumes: [{ name: 'html', configMap: null, emptyDir: null, hostPath: { path: '/srv' } }] }),
  html({ metadata: { labels: null } }),
  html({ data: { 'index.html': null } }),
  service({ spec: { selector: null } }),
  nginx({ volumeMounts: null }),
];

export const additions: readonly Addition[] = [
  {
    name: 'a key',
    ...html({ data: { 'robots.txt': 'Disallow: /' } }),
    isIn: ({ data }) => data?.['robots.txt'] === 'Disallow: /',
  },
  {
    name: 'an annotation',
    ...service({ metadata: { annotations: { 'example.com/team': 'web' } } }),
    isIn: ({ metadata }) => metadata.annotations?.['example.com/team'] === 'web',
  },
  {
    name: 'a sidecar',
    ...pod({ containers: [{ name: 'proxy', image: 'envoy:1' }] }),
    isIn: ({ spec }) => spec.template?.spec.containers.some(({ name }) => name === 'proxy'),
  },
  {
    name: 'a volume',
    ...pod({ volumes: [{ name: 'scratch', emptyDir: {} }] }),
    isIn: ({ spec }) => spec.template?.spec.volumes?.some(({ name }) => name === 'scratch'),
  },
  {
    name: 'a variable',
    ...nginx({ env: [{ name: 'TZ', value: 'UTC' }] }),
    isIn: ({ spec }) => spec.template?.spec.containers.some(({ env }) => env?.some(({ name }) => name === 'TZ')),
  },
];
