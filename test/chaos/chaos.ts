// Runs two replicas of the example under random edits, restores and faults, and has the oracle judge the end state.
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { eventually, startCluster } from 'crdsmith/testing';
import { build } from 'esbuild';
import { bundleOptions } from '../../cli/bundle/bundle.js';
import { loadKubeConfig } from '../../runtime/client/kubeconfig.js';
import { writeKubeconfig } from '../../testkit/cluster/kubeconfig-file.js';
import { Api } from './api.js';
import { retainedHeap } from './heap.js';
import { violations, wrongDeletion } from './oracle.js';
import { Random } from './random.js';
import { Replica } from './replica.js';
import { Workload } from './workload.js';

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    minutes: { type: 'string', default: '1' },
    /** Goes on past `minutes` until it has made this many rounds of edits, each with a fault. A busy machine makes fewer. */
    rounds: { type: 'string', default: '0' },
    /** Kills no process, goes at a third of the pace, and requires a flat heap. */
    soak: { type: 'boolean' },
    /** Runs a broken operator, and succeeds only if the oracle objects. */
    broken: { type: 'boolean' },
  },
});
const [seed, minutes, rounds] = [Number(values.seed), Number(values.minutes), Number(values.rounds)];
if (!Number.isInteger(seed) || !(minutes > 0 && minutes <= 600) || !(rounds <= 100_000))
  throw new Error('Usage: npm run chaos -- --seed N --minutes M [--rounds R]');

const program = '.crdsmith/chaos-operator.mjs';
const entryPoints = [`test/chaos/${values.broken ? 'broken-' : ''}operator.ts`];
await build({ ...bundleOptions(process.cwd(), program), entryPoints });

const cluster = await startCluster({ crds: 'crds' });
if (!cluster.hasGarbageCollector)
  await cluster.stop().then(() => Promise.reject(new Error('Chaos needs kube-controller-manager')));
const namespace = await cluster.createNamespace();
const api = new Api(cluster.kubeconfig, namespace);
const workload = new Workload(api, new Random(seed));
const { ledger, restores } = workload;
const random = new Random(-seed);
const replicas: Replica[] = [];
const faults = new Map<string, number>();
const problems: string[] = [];
const heaps: number[][] = [];
const healing: Promise<void>[] = [];

/** Empties the proxies' records, judges the deletions among them, and returns the writes. */
function drainWrites(): string[] {
  const writes = replicas.flatMap(({ proxy }) => proxy.requests.splice(0)).filter(({ write }) => write);
  for (const { method, path, body } of writes)
    if (method === 'DELETE') problems.push(...[wrongDeletion(path, body, ledger.lives.values()) ?? []].flat());
  return writes.map(({ method, path }) => `${method} ${path}`);
}

async function injectFault(): Promise<void> {
  const leader = replicas.find(({ leading }) => leading);
  const replica = random.below(3) > 0 && leader ? leader : random.pick(replicas);
  const { proxy } = replica;
  const plural = random.pick([
    'webpages',
    'sites',
    'streamjobs',
    'streamclusters',
    'configmaps',
    'pods',
    'deployments',
    'leases',
    '',
    '',
  ]);
  const some = ({ path }: { path: string }): boolean => path.includes(`/${plural}`);
  const briefly = (heal: () => void): void => void healing.push(delay(200 + random.below(2000)).then(heal));
  const restart = (signal: NodeJS.Signals) => (): Promise<void> =>
    (leader ?? replica).stop(signal).then(() => (leader ?? replica).start());
  const menu: [name: string, weight: number, act: () => unknown][] = [
    ['delay', 25, () => briefly(proxy.delay(100 + random.below(1500), some))],
    ['cut', 20, () => proxy.cut(some)],
    ['black hole', 10, () => briefly(proxy.blackHole(some))],
    ['429', 12, () => briefly(proxy.refuse(429, some, 1))],
    ['500', 12, () => briefly(proxy.refuse(500, some))],
    ['410', 15, () => (briefly(proxy.refuse(410, (x) => x.watch && some(x))), proxy.cut((x) => x.watch && some(x)))],
    ['SIGKILL', values.soak ? 0 : 3, restart('SIGKILL')],
    ['SIGTERM', values.soak ? 0 : 2, restart('SIGTERM')],
    ['API server restart', 1, () => restores.finish().then(() => cluster.restartApiServer(() => api.close()))],
  ];
  const [name, , act] = random.pick(menu.flatMap((entry) => Array<typeof entry>(entry[1]).fill(entry)));
  faults.set(name, (faults.get(name) ?? 0) + 1);
  await act();
}

async function converge(timeout: number): Promise<string[]> {
  let found: string[] = [];
  await eventually(async () => {
    await cluster.markReady(namespace);
    found = await violations(api, namespace, ledger);
    if (found.length > 0) await delay(1000).then(() => Promise.reject(new Error('not yet')));
  }, timeout).catch((error: Error) => found.length > 0 || found.push(error.message));
  return found;
}

try {
  const { token } = loadKubeConfig(cluster).getCurrentUser()!;
  for (const name of ['a', 'b']) {
    const proxy = await cluster.startProxy();
    const kubeconfig = `${cluster.kubeconfig}-${name}`;
    writeKubeconfig(kubeconfig, {
      cluster: { server: proxy.url, 'insecure-skip-tls-verify': true },
      user: { token },
      namespace,
    });
    const args = [program, '--kubeconfig', kubeconfig, '--namespaces', namespace];
    replicas.push(new Replica(proxy, args, `.crdsmith/chaos-${name}.log`));
    replicas.at(-1)!.start();
  }
  await workload.populate();
  problems.push(...(await converge(180_000)));

  const pace = values.soak ? 1200 : 400;
  const crdEditRounds = values.soak ? 50 : 12;
  const start = Date.now();
  for (let round = 0; round < rounds || Date.now() - start < minutes * 60_000; round++) {
    const due = delay(pace);
    for (let i = 0; i < 5; i++) await workload.step();
    await restores.proceed();
    if (round % crdEditRounds === 2) await workload.editCrd();
    await injectFault();
    if (round % 8 === 0) await cluster.markReady(namespace).catch(() => undefined);
    drainWrites();
    if (values.soak && Date.now() - start > heaps.length * 30_000)
      heaps.push(await Promise.all(replicas.map(({ child }) => retainedHeap(child))));
    await due;
  }
  await restores.finish();
  await Promise.all(healing);
  // After a restart of the API server, the garbage collector can back off for minutes.
  await cluster.installCrds([]);
  problems.push(...(await converge(values.broken ? 20_000 : 180_000)));
  // A restored primary waits 20 s for the rest of its backup, and may then have more to say.
  await delay(Math.max(5000, values.broken ? 0 : restores.lastAt + 22_000 - Date.now()));
  drainWrites();
  await delay(5000);
  if (problems.length === 0) problems.push(...(await violations(api, namespace, ledger)));
  problems.push(
    ...ledger.remade.map((title) => `${title} was made afresh while it was being restored`),
    ...drainWrites().map((write) => `it is not silent: ${write}`),
    ...replicas.flatMap(({ crashes }) => crashes),
  );
} finally {
  await Promise.all(replicas.map((replica) => replica.stop('SIGKILL')));
  api.close();
  await cluster.stop();
}

if (values.soak) {
  // The first half warms up: code is compiled, and bounded histories fill.
  const quarter = Math.ceil(heaps.length / 4);
  const median = (samples: number[][]): number =>
    samples.map(([a, b]) => a! + b!).sort((a, b) => a - b)[samples.length >> 1]!;
  const [earlier, later] = [median(heaps.slice(-2 * quarter, -quarter)), median(heaps.slice(-quarter))];
  console.log(
    `Heap of both replicas in MB, every 30 s: ${heaps.map(([a, b]) => ((a! + b!) / 2 ** 20).toFixed(1)).join(' ')}`,
  );
  console.log(`The last quarter's median is ${(later / earlier).toFixed(3)} times the third's.`);
  if (later > earlier * 1.05) problems.push('the heap grows');
}
const total = [...faults.values()].reduce((sum, count) => sum + count, 0);
const listed = (counts: Map<string, number>): string =>
  [...counts]
    .sort()
    .map(([name, count]) => `${count} ${name}`)
    .join(', ');
console.log(`Seed ${seed}: ${listed(ledger.counts)}, and ${total} faults (${listed(faults)}).`);
console.log(
  problems.length > 0
    ? `The oracle found ${problems.length} violations. The replicas' logs are in .crdsmith/.\n  ${problems.slice(0, 15).join('\n  ')}`
    : 'The oracle found no violation.',
);
process.exitCode = Number(problems.length > 0 !== !!values.broken);
