import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { ConfigMap, Lease, Namespace } from '../../runtime/kinds/index.js';
import { forEachConcurrently } from '../../runtime/kube/concurrency.js';
import type { Kind } from '../../runtime/kube/kind.js';
import { freePort } from '../../testkit/cluster/free-ports.js';
import { readManifests } from '../../testkit/cluster/manifests.js';
import { benchKind, measured, type Arena } from './arena.js';
import type { Contender } from './contenders.js';
import type { Figures } from './workloads.js';

const WebPage: Kind = { apiVersion: 'demo.example.com/v1', kind: 'WebPage', plural: 'webpages', namespaced: true };
const megabyte = 1024 * 1024;

/** Twice the Lease's duration. */
const observation = 30_000;

/** Makes labelled namespaces with a WebPage in each, and returns the label's value, which names a namespace too. */
async function tenants({ cluster }: Arena, count: number): Promise<string> {
  await cluster.installer.installCrds(readManifests('crds'));
  const tenant = await cluster.createNamespace();
  await forEachConcurrently(Array<number>(count).keys(), async (i) => {
    const name = `${tenant}-${i}`;
    await cluster.admin.create(Namespace, { metadata: { name, labels: { tenant } } });
    await cluster.admin.create(WebPage, { metadata: { name, namespace: name }, spec: { html: `<h1>${i}</h1>` } });
  });
  return tenant;
}

/** Launches the example with leader election on namespaces that a selector picks, and watches it hold its Lease. */
export async function manyNamespaces(arena: Arena, { name, command }: Contender, count: number): Promise<Figures> {
  const tenant = await tenants(arena, count);
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    `--namespace-selector=tenant=${tenant}`,
    '--leader-elect',
    `--leader-elect-resource-namespace=${tenant}`,
    `--health-probe-bind-address=${address}`,
  ];
  const isReady = (): Promise<boolean> =>
    fetch(`http://${address}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  return measured(arena, { name, command: [...command, ...flags] }, '', async (run) => {
    await run.until(isReady);
    const ready = (Date.now() - run.launched) / 1000;
    await run.until(() => run.reported.size === count);
    const reconciled = (Math.max(...run.reported.values()) - run.launched) / 1000;
    await delay(observation);
    const [lease] = await arena.cluster.client.list(Lease, { namespace: tenant });
    assert(await isReady());
    assert(run.log.includes('Leading') && Date.now() - Date.parse(lease!.spec!.renewTime!) < 10_000);
    const leaseLosses = run.log.split('Lost leadership').length - 1;
    return { ready, reconciled, leaseLosses, sockets: run.sockets, peakRss: run.peakRss };
  });
}

/** What a large cache holds. */
interface Maps {
  readonly megabytes: number;
  readonly bytesEach: number;
  readonly character: string;
}

/** Launches an operator on a namespace with so many ConfigMaps that bear its label, each full of one character. */
export async function largeCache(arena: Arena, { name, command }: Contender, maps: Maps): Promise<Figures> {
  const { megabytes, bytesEach, character } = maps;
  const count = (megabytes * megabyte) / bytesEach;
  const namespace = await arena.cluster.createNamespace();
  const data = { text: character.repeat(bytesEach) };
  await forEachConcurrently(Array<number>(count).keys(), async (i) => {
    const labels = { 'crdsmith/operator': 'bench' };
    await arena.cluster.admin.create(ConfigMap, { metadata: { name: `m${i}`, namespace, labels }, data });
  });
  await arena.populate(benchKind('Bench', 'benches'), namespace, 1, String);
  const address = `127.0.0.1:${await freePort()}`;
  return measured(
    arena,
    { name, command: [...command, `--metrics-bind-address=${address}`] },
    namespace,
    async (run) => {
      await run.until(() => run.log.includes('has started'));
      const ready = (Date.now() - run.launched) / 1000;
      await run.untilIdle();
      const metrics = await (await fetch(`http://${address}/metrics`)).text();
      // The one Bench has a ConfigMap too.
      assert(metrics.includes(`crdsmith_cache_objects{resource="configmaps"} ${count + 1}\n`));
      return { ready, peakRss: run.peakRss };
    },
  );
}
