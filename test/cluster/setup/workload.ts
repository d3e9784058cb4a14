import type { Sketch } from './define.js';

/** The labels of the Pods of `workload`. */
export const podLabels = { 'app.kubernetes.io/name': 'shop' };

/** A selector and a Pod template as an operator writes them, with some fields replaced. */
export function workload(pod: object = {}, container: object = {}, labels: object = podLabels): Record<string, object> {
  const main = {
    name: 'main',
    image: 'shop:1.4',
    ports: [{ name: 'http', containerPort: 8080 }],
    env: [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
    resources: { requests: { cpu: '100m', memory: '64Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 'http' } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/shop' }],
    ...container,
  };
  const spec = {
    securityContext: { runAsNonRoot: true },
    containers: [main, { name: 'exporter', image: 'exporter:2' }],
    volumes: [{ name: 'config', configMap: { name: 'shop', optional: true } }],
    ...pod,
  };
  return { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
}

/** One dependent, `it`, whose desired object is in the Widget's spec. */
export function mirror(kind: string, extra: object = {}): Sketch {
  return { dependents: { it: { kind, desired: ({ spec }) => JSON.parse(spec.value!), ...extra } } };
}

/** The spec of a Widget that asks `mirror` for an object. */
export function object(value: object): { value: string } {
  return { value: JSON.stringify(value) };
}
