import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { KubeConfig } from '@kubernetes/client-node';
import type { OperatorDefinition } from '../../runtime/authoring/definition.js';
import { ApiClient } from '../../runtime/client/api-client.js';
import type { Client } from '../../runtime/client/client.js';
import { loadKubeConfig } from '../../runtime/client/kubeconfig.js';
import { Transport } from '../../runtime/client/transport.js';
import { listedNamespaces } from '../../runtime/cluster/namespaces.js';
import { Namespace } from '../../runtime/kinds/index.js';
import type { AnyKind } from '../../runtime/kube/kind.js';
import type { OperatorOptions } from '../../runtime/operator/options.js';
import { createLogger } from '../../runtime/telemetry/log.js';
import { leasePermissions, operatorPermissions } from '../../runtime/topology/permissions.js';
import { eventually } from '../eventually.js';
import { FaultProxy } from '../fault-proxy.js';
import { Kubelet } from '../kubelet/kubelet.js';
import { registerNode } from '../kubelet/node.js';
import { storageClass } from '../kubelet/volumes.js';
import { TestOperator } from '../test-operator.js';
import { backUp, restore, wipe, type Backup, type RestoreOptions } from './backup.js';
import { findBinaries } from './binaries.js';
import { ControlPlane } from './control-plane.js';
import { Installer } from './installer.js';
import { kubeconfigText } from './kubeconfig-file.js';
import { readManifests, type Manifests } from './manifests.js';
import { markReady, workloadKinds } from './mark-ready.js';
import { Rollouts } from './rollouts.js';
import { createAccount } from './service-account.js';

/** How to start a test cluster. */
export interface ClusterSetup {
  /** CRDs to install. */
  readonly crds?: Manifests;
  /** The Kubernetes version. The default is `CRDSMITH_KUBERNETES_VERSION`, or else 1.34.3. */
  readonly version?: string;
  readonly apiServerFlags?: readonly string[];
  /**
   * Runs Kubernetes' workload controllers and a simulated kubelet, so that Pods come and go. Otherwise, and where there
   * is no kube-controller-manager, workloads are marked ready and have no Pods.
   */
  readonly workloads?: boolean;
}

/** How to run an operator in a test. */
export interface TestOperatorOptions<Services = unknown> extends Omit<
  OperatorOptions<Services>,
  'kubeconfig' | 'context'
> {
  /** The operator's own namespace and, unless `namespaces` is given, the only one that it watches. */
  readonly namespace?: string;
  /** Sends its requests through this proxy. */
  readonly proxy?: FaultProxy;
  /** Runs it with all rights, and not as a ServiceAccount with the generated ones. */
  readonly admin?: boolean;
}

const withoutControllers = 'This cluster has no kube-controller-manager, which the envtest archive lacks';

/** A real API server for tests. */
export class TestCluster {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** An administrator's client. */
  readonly client: Client;
  /** Whether owned objects and deleted namespaces are cleaned up. The envtest archive has no controller for that. */
  readonly hasGarbageCollector: boolean;
  /** @internal */
  readonly admin: ApiClient;
  /** @internal */
  readonly installer: Installer;
  /** @internal */
  readonly transport: Transport;
  /** @internal */
  readonly controlPlane: ControlPlane | undefined;
  /** @internal */
  rollouts: Rollouts | undefined;
  #kubelet: Kubelet | undefined;
  readonly #config: KubeConfig;
  readonly #operators = new Set<TestOperator>();
  /** The names of the ServiceAccounts that operators run as, with which those of their roles begin. */
  readonly #accounts: string[] = [];
  readonly #proxies = new Set<FaultProxy>();

  /** @internal */
  constructor(kubeconfig: string, hasGarbageCollector: boolean, controlPlane?: ControlPlane) {
    this.kubeconfig = kubeconfig;
    this.hasGarbageCollector = hasGarbageCollector;
    this.controlPlane = controlPlane;
    this.#config = loadKubeConfig({ kubeconfig });
    this.transport = new Transport(this.#config, { log: createLogger('silent') });
    this.admin = new ApiClient(this.transport, { fieldManager: 'crdsmith-test', namespace: 'default' });
    this.client = this.admin.typed;
    this.installer = new Installer(this.transport, this.admin);
  }

  /** Whether workloads have Pods, and are not just marked ready. */
  get runsWorkloads(): boolean {
    return !!this.#kubelet;
  }

  /** Makes Pods fail, hang or run a local process. It throws unless the cluster runs workloads. */
  get kubelet(): Kubelet {
    if (this.#kubelet) return this.#kubelet;
    throw new Error(
      this.hasGarbageCollector
        ? 'Start the cluster with `workloads: true` to have a kubelet'
        : `${withoutControllers}, so it runs no Pods`,
    );
  }

  /** @internal */
  async startKubelet(): Promise<void> {
    await Promise.all([registerNode(this.client), this.apply(storageClass)]);
    this.#kubelet = new Kubelet(this.transport, this.admin);
    this.rollouts = new Rollouts(this.admin, this.#kubelet);
  }

  /** Makes a namespace with a random name, so that tests can share the cluster. */
  async createNamespace(): Promise<string> {
    const name = `test-${randomBytes(5).toString('hex')}`;
    await this.client.create(Namespace, { metadata: { name } });
    return name;
  }

  /** Applies objects of any kind. Those that name no namespace go into the given one. */
  async apply(manifests: Manifests, namespace?: string): Promise<void> {
    await this.installer.apply(readManifests(manifests), namespace);
  }

  /** Installs or updates CRDs, and waits until they are served. */
  async installCrds(manifests: Manifests): Promise<void> {
    await this.installer.installCrds(readManifests(manifests));
    await this.controlPlane?.restartControllerManager();
  }

  /**
   * Gives Deployments, StatefulSets, DaemonSets, Jobs and Pods the status that nodes would, and names them.
   * Where workloads run it marks none, and waits until their rollouts have got as far as they can.
   */
  async markReady(namespace?: string): Promise<string[]> {
    await eventually(() => this.rollouts?.assertAtRest(namespace));
    return this.markUnattended(namespace, []);
  }

  /** Marks ready what no controller here looks after: other operators' kinds, and workloads unless they run. @internal */
  markUnattended(namespace: string | undefined, others: readonly AnyKind[]): Promise<string[]> {
    const foreign = others.filter((kind) => !workloadKinds.includes(kind));
    return markReady(this.admin, namespace, this.runsWorkloads ? foreign : [...workloadKinds, ...foreign]);
  }

  /** Reads the objects in some namespaces, less Events, Leases, workloads' own Pods and the test operators' rights. */
  async backup(...namespaces: [string, ...string[]]): Promise<Backup> {
    const all = await backUp(this, namespaces);
    return all.filter(({ object }) => !this.#accounts.some((name) => object.metadata.name.startsWith(name)));
  }

  /** Removes a backup's objects with no cleanup, as the loss of a cluster does. Stop the operator first. */
  wipe(backup: Backup): Promise<void> {
    return wipe(this, backup);
  }

  /**
   * Brings objects back as a backup tool does: with new uids, and with no owner references, status or managedFields.
   * Those that exist are left as they are, and named.
   */
  restore(backup: Backup, options: RestoreOptions = {}): Promise<string[]> {
    return restore(this, backup, options);
  }

  /** Starts a proxy in front of the API server. */
  async startProxy(): Promise<FaultProxy> {
    const { server, caFile } = this.#config.getCurrentCluster()!;
    const proxy = await new FaultProxy(server, caFile ? readFileSync(caFile) : undefined).listen();
    this.#proxies.add(proxy);
    return proxy;
  }

  /** Prepares an operator that is not started yet. By default it has only the generated ServiceAccount's rights. */
  async createOperator<S>(
    definition: OperatorDefinition<S>,
    options: TestOperatorOptions<NoInfer<S>> = {},
  ): Promise<TestOperator<S>> {
    const { namespace: own = 'default', proxy, admin } = options;
    const namespaces = options.namespaces ?? (options.namespace ? [own] : (definition.namespaces ?? 'all'));
    let token = this.#config.getCurrentUser()!.token!;
    if (!admin) {
      const permissions = operatorPermissions(definition.controllers, namespaces);
      if (options.leaderElection) permissions.push(...leasePermissions);
      const grantee = {
        name: `operator-${randomBytes(5).toString('hex')}`,
        namespace: own,
        watched: listedNamespaces(namespaces, own),
      };
      const setting = {
        admin: this.transport,
        installer: this.installer,
        connect: (x: string) => this.#connect(x, own),
      };
      this.#accounts.push(grantee.name);
      token = await createAccount(setting, permissions, grantee);
    }
    const kubeconfig = this.#connect(token, own, proxy);
    const operator = new TestOperator(
      definition,
      { ...options, namespaces, kubeconfig },
      this,
      namespaces === 'all' ? undefined : options.namespace,
    );
    this.#operators.add(operator);
    return operator;
  }

  /** Prepares and starts an operator. Rather than wait for a missing CRD or right, it fails. */
  async startOperator<S>(
    definition: OperatorDefinition<S>,
    options: TestOperatorOptions<NoInfer<S>> = {},
  ): Promise<TestOperator<S>> {
    const operator = await this.createOperator(definition, options);
    let started = false;
    const starting = operator.start().finally(() => (started = true));
    const watching = eventually(() => {
      if (!started) throw new Error(`The operator did not start: ${operator.health().problems.join('; ')}`);
    }, 20_000);
    await Promise.race([starting, watching]).catch(async (error: unknown) => {
      await operator.stop();
      throw error;
    });
    return operator;
  }

  /** Kills the API server, runs `meanwhile`, and starts it again with the same data. */
  async restartApiServer(meanwhile?: () => unknown): Promise<void> {
    await this.controlPlane!.stopApiServer();
    await meanwhile?.();
    await this.controlPlane!.startApiServer();
    // Left alone, their watches would back off for up to half a minute.
    this.#kubelet?.catchUp();
    if (this.#kubelet) await this.controlPlane!.restartControllerManager();
  }

  /** Stops the cluster, with its operators and proxies. */
  async stop(): Promise<void> {
    await Promise.all([...this.#operators].map((operator) => operator.stop()));
    await Promise.all([...this.#proxies].map((proxy) => proxy.close()));
    await this.#kubelet?.stop();
    this.transport.close();
    await this.controlPlane?.stop();
  }

  #connect(token: string, namespace: string, proxy?: FaultProxy): KubeConfig {
    const { server, caFile } = this.#config.getCurrentCluster()!;
    const cluster = proxy
      ? { server: proxy.url, 'insecure-skip-tls-verify': true }
      : { server, 'certificate-authority': caFile };
    const config = new KubeConfig();
    config.loadFromString(kubeconfigText({ cluster, user: { token }, namespace }));
    return config;
  }
}

/** Starts etcd, kube-apiserver and kube-controller-manager on loopback. They end with this process at the latest. */
export async function startCluster({
  crds = [],
  version,
  apiServerFlags = [],
  workloads = false,
}: ClusterSetup = {}): Promise<TestCluster> {
  const controlPlane = new ControlPlane(await findBinaries(version), apiServerFlags, workloads);
  let cluster: TestCluster | undefined;
  try {
    await controlPlane.start();
    cluster = new TestCluster(controlPlane.kubeconfig, !!controlPlane.binaries.controllerManager, controlPlane);
    if (workloads && cluster.hasGarbageCollector) await cluster.startKubelet();
    else if (workloads) console.error(`${withoutControllers}, so workloads have no Pods and are just marked ready.`);
    await cluster.installCrds(crds);
    return cluster;
  } catch (error) {
    await (cluster ?? controlPlane).stop();
    throw error;
  }
}
