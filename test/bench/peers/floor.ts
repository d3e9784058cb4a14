// The floor: two watches and two writes over keep-alive HTTPS, with no recovery from anything.
import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { configMapOf, namespace, queue, type Item } from './shared.js';

const config = new KubeConfig();
config.loadFromFile(process.env.KUBECONFIG!);
const options: RequestOptions = {};
await config.applyToHTTPSOptions(options);
const agent = new Agent({ keepAlive: true, ca: options.ca });
const { hostname, port } = new URL(config.getCurrentCluster()!.server);

function open(method: string, path: string, type = 'application/json', body?: object): Promise<IncomingMessage> {
  const headers = { ...options.headers, 'content-type': type };
  return new Promise((resolve, reject) =>
    request({ hostname, port, path, method, agent, headers }, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body)),
  );
}

async function call(...args: Parameters<typeof open>): Promise<Item & { items: Item[] }> {
  const response = await open(...args);
  let text = '';
  await new Promise((resolve) => response.on('data', (chunk) => (text += chunk)).on('end', resolve));
  if (response.statusCode! >= 300) throw new Error(text);
  return JSON.parse(text);
}

async function follow(path: string, cache: Map<string, Item>, changed: (item: Item) => void): Promise<void> {
  const { items, metadata } = await call('GET', path);
  for (const item of items) cache.set(item.metadata.name, item);
  let rest = '';
  (await open('GET', `${path}?watch=true&resourceVersion=${metadata.resourceVersion}`)).on('data', (chunk) => {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop()!;
    for (const { type, object } of lines.map((line) => JSON.parse(line))) {
      if (type === 'DELETED') cache.delete(object.metadata.name);
      else cache.set(object.metadata.name, object);
      changed(object);
    }
  });
}

const [benchPath, mapPath] = [
  `/apis/bench.example.com/v1/namespaces/${namespace}/benches`,
  `/api/v1/namespaces/${namespace}/configmaps`,
];
const [benches, maps] = [new Map<string, Item>(), new Map<string, Item>()];
const add = queue(async (name) => {
  const bench = benches.get(name);
  if (!bench) return;
  const { value } = bench.spec;
  if (maps.get(`${name}-map`)?.data?.value !== value) {
    maps.set(
      `${name}-map`,
      await call(
        'PATCH',
        `${mapPath}/${name}-map?fieldManager=bench&force=true`,
        'application/apply-patch+yaml',
        configMapOf(bench),
      ),
    );
  }
  if (bench.status?.value !== value)
    benches.set(
      name,
      await call('PATCH', `${benchPath}/${name}/status`, 'application/merge-patch+json', { status: { value } }),
    );
});
await Promise.all([
  follow(mapPath, maps, ({ metadata }) => add(metadata.ownerReferences?.[0]?.name)),
  follow(benchPath, benches, ({ metadata }) => add(metadata.name)),
]);
for (const name of benches.keys()) add(name);
