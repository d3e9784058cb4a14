// The client reaches the API server through a TLS gateway on loopback, whose certificates each test chooses.
import { writeFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { join } from 'node:path';
import { Namespace } from 'crdsmith/kinds';
import { afterEach, expect, vi } from 'vitest';
import { loadKubeConfig } from '../../runtime/client/kubeconfig.js';
import { forward, listen, tunnelProxy } from '../setup/loopback.js';
import type { OnFinished } from '../setup/on-finished.js';
import { scratchFolder } from '../setup/scratch-folder.js';
import { authority, serverCertificate, type Certificate } from './setup/certificate.js';
import { clientFor } from './setup/kubeconfigs.js';
import { test, type Scene } from './setup/scene.js';

const root = authority('root');
const intermediate = authority('intermediate', root);
const stranger = authority('stranger');
const trusting = ({ cert }: Certificate) => ({ 'certificate-authority-data': btoa(cert) });
const tokenOf = (t: Scene) => loadKubeConfig(t.cluster).getCurrentUser()!.token;

afterEach(() => void vi.unstubAllEnvs());

function gateway(t: Scene, onFinished: OnFinished, issuer = root): Promise<number> {
  const server = createHttpsServer(serverCertificate(issuer, 'api.localhost'), (incoming, response) =>
    forward(incoming, response, t.proxy.url + incoming.url),
  );
  return listen(server, onFinished);
}

async function reach(t: Scene, onFinished: OnFinished, cluster: object, user: object = { token: tokenOf(t) }) {
  const client = clientFor({ cluster: { ...cluster }, user: { ...user } }, onFinished);
  expect((await client.get(Namespace, { name: t.namespace }))?.metadata.name).toBe(t.namespace);
}

test('an intermediate authority is enough, and an unrelated one is not', async ({ t, onTestFinished }) => {
  const server = `https://127.0.0.1:${await gateway(t, onTestFinished, intermediate)}`;
  await reach(t, onTestFinished, { server, ...trusting(intermediate) });
  await expect(reach(t, onTestFinished, { server, ...trusting(stranger) })).rejects.toThrow('certificate');
  await expect(
    reach(t, onTestFinished, { server, ...trusting(intermediate), 'tls-server-name': 'other.localhost' }),
  ).rejects.toThrow('altnames');
});

test.for(['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'])(
  "the system's store (%s) counts, unless the kubeconfig names an authority",
  async (variable, { t, onTestFinished }) => {
    const server = `https://127.0.0.1:${await gateway(t, onTestFinished)}`;
    await expect(reach(t, onTestFinished, { server })).rejects.toThrow('certificate');
    const folder = scratchFolder(onTestFinished);
    writeFileSync(join(folder, 'ca.pem'), `# two of them\n${stranger.cert}${root.cert}`);
    vi.stubEnv(variable, variable.endsWith('DIR') ? folder : join(folder, 'ca.pem'));
    await reach(t, onTestFinished, { server });
    await expect(reach(t, onTestFinished, { server, ...trusting(stranger) })).rejects.toThrow('certificate');
  },
);

test("an https proxy may be signed by the cluster's authority, and not by any", async ({ t, onTestFinished }) => {
  const port = await gateway(t, onTestFinished);
  const through = async (issuer: Certificate) => {
    const { address, asked } = await tunnelProxy(port, onTestFinished, createHttpsServer(serverCertificate(issuer)));
    const proxy = { 'proxy-url': `https://me:p%40ss@${address}` };
    await reach(t, onTestFinished, { server: `https://api.localhost:${port}`, ...trusting(root), ...proxy });
    return asked;
  };
  expect(await through(root)).toEqual([`api.localhost:${port} Basic ${btoa('me:p@ss')}`]);
  await expect(through(stranger)).rejects.toThrow(/the proxy 127\.0\.0\.1:\d+ cannot be reached: .*certificate/);
});

test('an IPv6 server is named to a proxy in brackets, and still verified', async ({ t, onTestFinished }) => {
  const port = await gateway(t, onTestFinished);
  const { address, asked } = await tunnelProxy(port, onTestFinished);
  const cluster = { server: `https://[::1]:${port}`, 'proxy-url': `http://${address}` };
  await reach(t, onTestFinished, { ...cluster, ...trusting(root) });
  expect(asked).toEqual([`[::1]:${port}`]);
  await expect(reach(t, onTestFinished, { ...cluster, ...trusting(stranger) })).rejects.toThrow('certificate');
});

test('HTTPS_PROXY is used where the kubeconfig names no proxy, but not for loopback', async ({ t, onTestFinished }) => {
  const port = await gateway(t, onTestFinished);
  const fromEnvironment = await tunnelProxy(port, onTestFinished);
  const named = await tunnelProxy(port, onTestFinished);
  vi.stubEnv('HTTPS_PROXY', fromEnvironment.address).stubEnv('NO_PROXY', 'other.localhost');
  const cluster = { server: `https://api.localhost:${port}`, ...trusting(root) };
  await reach(t, onTestFinished, cluster);
  await reach(t, onTestFinished, { ...cluster, 'proxy-url': `http://${named.address}` });
  await reach(t, onTestFinished, { ...cluster, server: `https://127.0.0.1:${port}` });
  expect(fromEnvironment.asked).toEqual([`api.localhost:${port}`]);
  expect(named.asked).toEqual([`api.localhost:${port}`]);
});

test('a plugin may read its input to the end, and is told of the cluster if it asks', async ({ t, onTestFinished }) => {
  const server = `https://127.0.0.1:${await gateway(t, onTestFinished)}`;
  const extension = { token: tokenOf(t) };
  const script = `
    fs.readFileSync(0);
    const { cluster } = JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec;
    assert.deepEqual([cluster.server, cluster['certificate-authority-data']], process.argv.slice(1));
    console.log(JSON.stringify({ status: cluster.config }));`;
  const exec = { command: process.execPath, args: ['-e', script, server, btoa(root.cert)] };
  const cluster = { server, ...trusting(root), extensions: [{ name: 'client.authentication.k8s.io/exec', extension }] };
  await reach(t, onTestFinished, cluster, { exec: { ...exec, provideClusterInfo: true } });
  await expect(reach(t, onTestFinished, cluster, { exec })).rejects.toThrow('Cannot get credentials');
});
