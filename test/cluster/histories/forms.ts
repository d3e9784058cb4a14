import type { Kind } from 'crdsmith';
import * as kinds from 'crdsmith/kinds';
import type { Random } from '../../chaos/random.js';
import { Broker } from '../setup/test-crds.js';
import type { Loose } from '../setup/webhook.js';

/** Makes the choices for one form of an object. */
export class Choices {
  readonly #random: Random;

  constructor(random: Random) {
    this.#random = random;
  }

  one<const T>(...choices: T[]): T {
    return this.#random.pick(choices);
  }

  maybe<T>(value: T): T | undefined {
    return this.one(value, undefined);
  }

  /** For a field that cannot change: mostly the first value, so that most histories can be followed in place. */
  rarely<T>(usual: T, other: T): T {
    return this.#random.below(8) === 0 ? other : usual;
  }
}

const present = <T>(...items: (T | undefined)[]): T[] => items.filter((item) => item !== undefined);
const labels = { 'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/component': 'api' };

function podSpec(c: Choices, restartPolicy?: string): Loose {
  const probe = () => ({
    ...c.one<object>(
      { httpGet: { path: '/healthz', port: 'http' } },
      { tcpSocket: { port: 'http' } },
      { exec: { command: ['true'] } },
    ),
    periodSeconds: c.maybe(5),
  });
  return {
    restartPolicy,
    serviceAccountName: c.maybe(c.one('shop', 'shop-admin')),
    imagePullSecrets: c.maybe([{ name: 'registry' }, { name: 'mirror' }]),
    nodeSelector: c.maybe({ disk: 'ssd', zone: c.one('a', 'b') }),
    securityContext: c.maybe({
      runAsNonRoot: true,
      fsGroup: c.maybe(2000),
      seccompProfile: { type: 'RuntimeDefault' },
    }),
    tolerations: c.maybe([{ key: 'dedicated', operator: 'Equal', value: 'shop', effect: 'NoSchedule' }]),
    terminationGracePeriodSeconds: c.maybe(45),
    topologySpreadConstraints: c.maybe([
      { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway', labelSelector: { matchLabels: labels } },
    ]),
    initContainers: c.maybe(
      c
        .one(['migrate', 'warm'], ['warm', 'migrate'], ['migrate'])
        .map((name) => ({ name, image: `${name}:1`, args: ['--once'] })),
    ),
    containers: present(
      {
        name: 'main',
        image: c.one('shop:1.4', 'shop:1.5', 'shop:latest'),
        args: c.maybe(['--listen', ':8080']),
        ports: present<object>(
          { name: 'http', containerPort: c.one(8080, 8081) },
          c.maybe({ name: 'dns', containerPort: 53, protocol: 'UDP' }),
        ),
        env: present<object>(
          c.one<object>(
            { name: 'MODE', value: c.one('fast', 'safe') },
            { name: 'MODE', valueFrom: { configMapKeyRef: { name: 'shop', key: 'mode' } } },
          ),
          c.maybe({ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }),
          c.maybe({ name: 'EMPTY', value: '' }),
          c.maybe({ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'shop', key: 'token' } } }),
        ),
        resources: c.maybe({ requests: { cpu: '100m' }, limits: { cpu: c.one('1000m', '2'), memory: '1024Mi' } }),
        readinessProbe: c.maybe(probe()),
        livenessProbe: c.maybe(probe()),
        volumeMounts: [{ name: 'config', mountPath: c.one('/etc/shop', '/config'), readOnly: true }],
        securityContext: c.maybe({ allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } }),
      },
      c.maybe<Loose>({ name: 'exporter', image: 'exporter:2', ports: [{ name: 'metrics', containerPort: 9100 }] }),
    ),
    volumes: present<object>(
      {
        name: 'config',
        ...c.one<object>({ configMap: { name: 'shop' } }, { secret: { secretName: 'shop' } }, { emptyDir: {} }),
      },
      c.maybe({ name: 'scratch', emptyDir: { sizeLimit: '1Gi' } }),
    ),
  };
}

function workload(c: Choices, restartPolicy?: string): Loose {
  return {
    selector: { matchLabels: c.rarely<object>(labels, { 'app.kubernetes.io/name': 'shop' }) },
    template: {
      metadata: { labels, annotations: c.maybe({ 'example.com/config': c.one('1', '2') }) },
      spec: podSpec(c, restartPolicy),
    },
  };
}

const claim = (c: Choices): object => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: c.rarely('1024Mi', '2Gi') } },
});

function service(c: Choices): object {
  const type = c.one(undefined, 'ClusterIP', 'NodePort', 'LoadBalancer');
  const exposed = type === 'NodePort' || type === 'LoadBalancer';
  return {
    type,
    clusterIP: exposed ? undefined : c.rarely(undefined, 'None'),
    externalTrafficPolicy: exposed ? c.maybe('Local') : undefined,
    sessionAffinity: c.maybe('ClientIP'),
    selector: labels,
    ports: present(
      { name: 'http', port: c.one(80, 8000), targetPort: c.maybe('http') },
      c.maybe<Loose>({ name: 'dns', port: 53, protocol: 'UDP' }),
    ),
  };
}

const backend = (c: Choices): object => ({
  service: { name: 'shop', port: c.one<object>({ name: 'http' }, { number: 80 }) },
});

/** For each kind, a random one of the forms that an operator might ask for. */
export const forms = new Map<Kind<unknown>, (c: Choices) => Loose>([
  [
    kinds.ConfigMap,
    (c) => ({
      data: { 'shop.conf': `workers ${c.one(2, 4)}\n`, mode: c.maybe('fast') },
      binaryData: c.maybe({ logo: 'AAEC' }),
    }),
  ],
  [
    kinds.Secret,
    (c) => ({
      type: c.rarely('Opaque', 'example.com/token'),
      stringData: { user: 'shop', host: c.maybe(c.one('db', 'db2')) },
    }),
  ],
  [kinds.Service, (c) => ({ spec: service(c) })],
  [
    kinds.ServiceAccount,
    (c) => ({
      automountServiceAccountToken: c.maybe(false),
      imagePullSecrets: c.maybe([{ name: 'registry' }]),
      secrets: c.maybe([{ name: 'shop' }]),
    }),
  ],
  [
    kinds.Deployment,
    (c) => ({
      spec: {
        ...workload(c),
        replicas: c.maybe(c.one(2, 3)),
        minReadySeconds: c.maybe(10),
        strategy: c.maybe(
          c.one<object>({ type: 'Recreate' }, { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } }),
        ),
      },
    }),
  ],
  [
    kinds.StatefulSet,
    (c) => ({
      spec: {
        ...workload(c),
        serviceName: 'shop',
        podManagementPolicy: c.rarely(undefined, 'Parallel'),
        updateStrategy: c.maybe(
          c.one<object>({ type: 'OnDelete' }, { type: 'RollingUpdate', rollingUpdate: { partition: 1 } }),
        ),
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim(c) }],
      },
    }),
  ],
  [
    kinds.DaemonSet,
    (c) => ({
      spec: {
        ...workload(c),
        updateStrategy: c.maybe(c.one<object>({ type: 'OnDelete' }, { rollingUpdate: { maxUnavailable: 2 } })),
      },
    }),
  ],
  [
    kinds.Job,
    (c) => ({
      spec: { backoffLimit: c.maybe(2), activeDeadlineSeconds: c.maybe(600), template: { spec: podSpec(c, 'Never') } },
    }),
  ],
  [
    kinds.CronJob,
    (c) => ({
      spec: {
        schedule: c.one('0 3 * * *', '@weekly'),
        concurrencyPolicy: c.maybe('Forbid'),
        jobTemplate: { spec: { template: { spec: podSpec(c, 'OnFailure') } } },
      },
    }),
  ],
  [kinds.Pod, (c) => ({ spec: podSpec(c) })],
  [
    kinds.Ingress,
    (c) => ({
      spec: {
        ingressClassName: c.maybe('nginx'),
        defaultBackend: c.maybe(
          c.one(backend(c), { resource: { apiGroup: 'example.com', kind: 'Bucket', name: 'static' } }),
        ),
        tls: c.maybe([{ hosts: ['shop.example.com'], secretName: 'tls' }]),
        rules: [
          { host: 'shop.example.com', http: { paths: [{ path: '/', pathType: 'Prefix', backend: backend(c) }] } },
        ],
      },
    }),
  ],
  [
    kinds.NetworkPolicy,
    (c) => ({
      spec: {
        podSelector: c.one<object>({}, { matchLabels: labels }),
        ingress: c.one<object[]>([], [{ from: [{ podSelector: {} }], ports: [{ port: 8080 }] }]),
        egress: c.maybe([{ to: [{ namespaceSelector: {} }] }]),
      },
    }),
  ],
  [
    kinds.PodDisruptionBudget,
    (c) => ({
      spec: { selector: { matchLabels: labels }, ...c.one<object>({ minAvailable: 1 }, { maxUnavailable: '25%' }) },
    }),
  ],
  [
    kinds.HorizontalPodAutoscaler,
    (c) => ({
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop' },
        minReplicas: c.maybe(2),
        maxReplicas: c.one(5, 10),
        metrics: c.maybe([
          { type: 'Resource', resource: { name: 'memory', target: { type: 'AverageValue', averageValue: '1024Mi' } } },
        ]),
        behavior: c.maybe({ scaleDown: { stabilizationWindowSeconds: 60 } }),
      },
    }),
  ],
  [
    kinds.Role,
    (c) => ({
      rules: present(
        { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list'] },
        c.maybe({ apiGroups: ['apps'], resources: ['deployments'], verbs: ['get'] }),
      ),
    }),
  ],
  [
    kinds.RoleBinding,
    (c) => ({
      roleRef: { apiGroup: c.one('', 'rbac.authorization.k8s.io'), kind: 'Role', name: c.rarely('shop', 'other') },
      subjects: present<object>(
        { kind: 'ServiceAccount', name: 'shop', namespace: 'default' },
        c.maybe({ kind: 'Group', name: 'ops' }),
      ),
    }),
  ],
  [kinds.PersistentVolumeClaim, (c) => ({ spec: claim(c) })],
  [
    kinds.LimitRange,
    (c) => ({
      spec: {
        limits: [
          { type: 'PersistentVolumeClaim', max: { storage: c.one('1024Gi', '2Ti') }, min: c.maybe({ storage: '1Mi' }) },
        ],
      },
    }),
  ],
  [
    Broker,
    (c) => ({
      spec: {
        replicas: c.maybe(3),
        storage: c.one<object>({ disk: { size: c.maybe('10Gi') } }, { memory: {} }),
        listeners: present(
          { name: 'plain', port: c.one(9092, 9094) },
          c.maybe<Loose>({ name: 'tls', port: 9093, tls: true }),
        ),
        placement: c.maybe({ disk: 'ssd', zone: c.one('a', 'b') }),
        config: c.maybe({ log: { retention: c.one(24, 48), compact: c.maybe(true) }, topics: ['a', 'b'] }),
      },
    }),
  ],
]);

/** A form with the metadata that operators add. */
export function formOf(kind: Kind<unknown>, c: Choices): Loose {
  const metadata = {
    labels: { ...labels, tier: c.maybe(c.one('web', 'batch')) },
    annotations: c.maybe({ 'example.com/owner': 'team-a' }),
  };
  return JSON.parse(JSON.stringify({ metadata, ...forms.get(kind)!(c) }));
}
