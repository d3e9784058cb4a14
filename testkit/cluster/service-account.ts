import type { KubeConfig } from '@kubernetes/client-node';
import { Transport } from '../../runtime/client/transport.js';
import { missingPermissions } from '../../runtime/operator/preflight.js';
import { createLogger } from '../../runtime/telemetry/log.js';
import { needsOf, type Permission } from '../../runtime/topology/permissions.js';
import { rbacObjects, type Grantee } from '../../runtime/topology/rbac.js';
import { eventually } from '../eventually.js';
import type { Installer } from './installer.js';

/** A fresh token of a ServiceAccount. */
export async function requestToken(admin: Transport, namespace: string, name: string): Promise<string> {
  const answer = await admin.send({
    method: 'POST',
    path: `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(name)}/token`,
    action: `request a token for ${namespace}/${name}`,
    body: JSON.stringify({
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: { expirationSeconds: 86_400 },
    }),
  });
  return (answer as { status: { token: string } }).status.token;
}

/** What it takes to make a ServiceAccount. */
export interface AccountOptions {
  readonly admin: Transport;
  readonly installer: Installer;
  /** A kubeconfig for the server with this token. */
  readonly connect: (token: string) => KubeConfig;
}

/** Makes a ServiceAccount with the roles that the generator would write, and returns its token once they are in force. */
export async function createAccount(
  { admin, installer, connect }: AccountOptions,
  permissions: readonly Permission[],
  grantee: Grantee,
): Promise<string> {
  await installer.apply(rbacObjects(permissions, grantee));
  const token = await requestToken(admin, grantee.namespace, grantee.name);
  const needs = needsOf(permissions, grantee.watched, grantee.namespace);
  const transport = new Transport(connect(token), { log: createLogger('silent') });
  await eventually(async () => {
    const missing = await missingPermissions(transport, needs, undefined);
    if (missing.length > 0) throw new Error(`The ServiceAccount lacks ${missing.join('; ')}`);
  }).finally(() => transport.close());
  return token;
}
