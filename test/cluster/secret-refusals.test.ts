import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { ApiError } from 'crdsmith';
import {
  Event,
  Namespace,
  ResourceQuota,
  Secret,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  ValidatingWebhookConfiguration,
} from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { listen } from '../setup/loopback.js';
import type { OnFinished } from '../setup/on-finished.js';
import { authority, serverCertificate } from './setup/certificate.js';
import { test, type Scene } from './setup/scene.js';

type Review = { request: { uid: string; object?: Secret | null; oldObject?: Secret | null } };

const leaks = new RegExp(`hunter|retnuh|${btoa('hunter')}`);
const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE', 'DELETE'], resources: ['secrets'] }];
const only = (t: Scene) => ({ matchLabels: { 'kubernetes.io/metadata.name': t.namespace } });

/** The error of a write, once the server refuses it. */
function refusal(write: () => Promise<unknown>): Promise<ApiError> {
  return eventually(async () => {
    const outcome = await write().catch((error: unknown) => error);
    expect(outcome).toBeInstanceOf(ApiError);
    return outcome as ApiError;
  });
}

/** Has every change to a Secret denied, with its old and new values quoted in every place and many forms. */
async function installGossip(t: Scene, onFinished: OnFinished): Promise<void> {
  const issuer = authority('webhooks');
  const server = createServer(serverCertificate(issuer), (incoming, outgoing) => {
    void json(incoming).then((review) => {
      const { uid, object, oldObject } = (review as Review).request;
      const stored = [object, oldObject].flatMap((secret) => Object.values(secret?.data ?? {}));
      const values = stored.map(atob);
      const lines = values.flatMap((value) => value.split('\n'));
      const message = [...stored, JSON.stringify(values), ...lines, [...lines.join()].reverse().join('')].join(' ');
      const causes = [
        { reason: 'FieldValueInvalid', field: 'data.password', message },
        { reason: lines[0], field: `data[${lines[0]}]`, message },
      ];
      const status = { code: 422, reason: lines[0], message, details: { causes } };
      const response = { uid, allowed: false, status, warnings: [message] };
      outgoing.setHeader('content-type', 'application/json');
      outgoing.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }));
    });
  });
  const clientConfig = { url: `https://127.0.0.1:${await listen(server, onFinished)}`, caBundle: btoa(issuer.cert) };
  const webhook = { name: 'gossip.example.com', admissionReviewVersions: ['v1'], sideEffects: 'None' };
  await t.create(ValidatingWebhookConfiguration, t.namespace, {
    webhooks: [{ ...webhook, rules, clientConfig, namespaceSelector: only(t) }],
  });
}

describe.concurrent('a refused write to a Secret', () => {
  test('names the webhook and the field, and shows none of its words anywhere', async ({ t, onTestFinished }) => {
    await t.widget('w', { value: 'hunter2' });
    const operator = await t.start({
      dependents: { s: { kind: 'Secret', desired: ({ spec }) => ({ stringData: { password: spec.value } }) } },
    });
    await operator.settled();
    await installGossip(t, onTestFinished);
    const deletion = await refusal(() => t.cluster.admin.with({ dryRun: true }).delete(Secret, t.key('w-s')));
    const update = await refusal(() => t.patch(Secret, 'w-s', { stringData: { password: 'hunter4' } }));
    expect(update).toMatchObject({
      code: 422,
      causes: [{ reason: 'FieldValueInvalid', field: 'data.password' }, { field: undefined }],
    });
    await t.edit({ value: 'first <line>\nhunter3 "é"' });
    const events = () => t.cluster.client.list(Event, t);
    await eventually(async () => expect(JSON.stringify(await events())).toContain('gossip'));
    await eventually(async () =>
      expect((await t.ready())?.message).toContain('webhook "gossip.example.com" denied the request: data.password'),
    );
    expect(JSON.stringify(operator.logs)).toContain('The API server warns');
    const errors = [deletion, update].map((error) => [error.stack, { ...error }]);
    expect(JSON.stringify([errors, operator.logs, await t.status(), await events()])).not.toMatch(leaks);
  });

  test('names the admission policy, and not what it quotes', async ({ t }) => {
    await t.create(Secret, 's', { stringData: { password: 'hunter2' } });
    const validations = [{ expression: 'false', messageExpression: '"it was " + oldObject.data.password' }];
    const matchConstraints = { resourceRules: rules, namespaceSelector: only(t) };
    await t.create(ValidatingAdmissionPolicy, t.namespace, { spec: { matchConstraints, validations } });
    await t.create(ValidatingAdmissionPolicyBinding, t.namespace, {
      spec: { policyName: t.namespace, validationActions: ['Deny'] },
    });
    const error = await refusal(() => t.patch(Secret, 's', { metadata: { labels: { a: 'b' } } }));
    expect(error).toMatchObject({ reason: 'Invalid', message: expect.stringContaining(`Policy '${t.namespace}'`) });
    expect(JSON.stringify([error.stack, error])).not.toMatch(leaks);
  });

  test("keeps what the server's own checks say of fields, rights, quotas and namespaces", async ({ t }) => {
    const says = async (write: () => Promise<unknown>) => (await refusal(write)).message;
    const frozen = await t.create(Secret, 's', { immutable: true, stringData: { password: 'hunter2' } });
    expect(await refusal(() => t.patch(Secret, 's', { stringData: { password: 'hunter3' } }))).toMatchObject({
      code: 422,
      reason: 'Invalid',
      causes: [{ field: 'data', reason: 'FieldValueForbidden' }],
      message: expect.stringContaining('data: Forbidden: field is immutable'),
    });
    expect(await says(() => t.create(Secret, 'tls', { type: 'kubernetes.io/tls' }))).toContain(
      'data[tls.crt]: Required value',
    );
    expect(await says(() => t.create(Secret, 'No'))).toContain('RFC 1123');
    expect(await says(() => t.create(Secret, 's'))).toContain('"s" already exists');
    await t.patch(Secret, 's', { metadata: { labels: { a: 'b' } } });
    expect(await says(() => t.cluster.client.replace(Secret, frozen))).toContain('has been modified');

    await t.widget();
    await t.start({ reconcile: async (_, { client }) => void (await client.delete(Secret, { name: 's' })) });
    await eventually(async () =>
      expect((await t.ready())?.message).toMatch(/User .* cannot delete resource "secrets"/),
    );

    const { metadata } = await t.create(ResourceQuota, 'q', { spec: { hard: { secrets: '1' } } });
    await t.cluster.client.patchStatus(ResourceQuota, metadata, { hard: { secrets: '1' }, used: { secrets: '1' } });
    const another = () => t.cluster.admin.with({ dryRun: true }).create(Secret, { metadata: t.key('another') });
    await eventually(async () => expect(await says(another)).toContain('exceeded quota: q, requested: secrets=1'));

    await t.patch(Secret, 's', { metadata: { finalizers: ['test.example.com/hold'] } });
    await t.delete(Namespace, t.namespace);
    await eventually(async () =>
      expect(await refusal(another)).toMatchObject({
        message: expect.stringContaining('because it is being terminated'),
        causes: [{ reason: 'NamespaceTerminating' }],
      }),
    );
    await t.patch(Secret, 's', { metadata: { finalizers: null } });
  });
});
