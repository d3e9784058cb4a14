import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { ConfigMap, MutatingWebhookConfiguration } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { loadKubeConfig } from '../../../runtime/client/kubeconfig.js';
import { jsonPatch } from '../../../runtime/dependents/kubernetes/update/surplus.js';
import { listen } from '../../setup/loopback.js';
import type { OnFinished } from '../../setup/on-finished.js';
import type { Scene } from './scene.js';

/** JSON that a test may reach into at will. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests edit objects of twenty kinds in place
export type Loose = any;

/** Serves a mutating webhook on loopback for some namespaces. `mutate` changes the object that it is given. */
export async function mutatingWebhook(
  t: Scene,
  onFinished: OnFinished,
  mutate: (object: Loose, operation: 'CREATE' | 'UPDATE') => void,
  namespaces: string[] = [t.namespace],
): Promise<void> {
  // The API server's own certificate is for loopback too.
  const caFile = loadKubeConfig(t.cluster).getCurrentCluster()!.caFile!;
  const cert = readFileSync(caFile);
  let called = false;
  const server = createServer(
    { keepAliveTimeout: 0, cert, key: readFileSync(caFile.replace(/crt$/, 'key')) },
    async (incoming, response) => {
      const { request, ...review } = (await json(incoming)) as Loose;
      const object = structuredClone(request.object);
      called = true;
      mutate(object, request.operation);
      const patch = Buffer.from(JSON.stringify(jsonPatch(request.object, object))).toString('base64');
      const answer = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response: answer }));
    },
  );
  const port = await listen(server, onFinished);
  const { admin } = t.cluster;
  // The configuration outlives the server: it selects only namespaces that end with the test.
  await admin.create(MutatingWebhookConfiguration, {
    metadata: { name: t.namespace },
    webhooks: [
      {
        name: 'mutate.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        timeoutSeconds: 30,
        clientConfig: {
          url: `https://127.0.0.1:${port}`,
          caBundle: cert.toString('base64'),
        },
        namespaceSelector: {
          matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
        },
        rules: [
          {
            apiGroups: ['*'],
            apiVersions: ['*'],
            resources: ['*'],
            operations: ['CREATE', 'UPDATE'],
            scope: 'Namespaced',
          },
        ],
      },
    ],
  });
  await eventually(async () => {
    await admin.with({ dryRun: true }).create(ConfigMap, { metadata: t.key('probe') });
    if (!called) throw new Error('The webhook is not called yet');
  });
}
