import { writeFileSync } from 'node:fs';

/** The parts of a kubeconfig with one context, under their names in the file. */
export interface KubeconfigParts {
  readonly cluster: Record<string, unknown>;
  readonly user: Record<string, unknown>;
  readonly namespace?: string | undefined;
}

/** A kubeconfig's text. */
export function kubeconfigText({ cluster, user, namespace = 'default' }: KubeconfigParts): string {
  const name = 'crdsmith';
  const contexts = [{ name, context: { cluster: name, user: name, namespace } }];
  const config = { apiVersion: 'v1', kind: 'Config', clusters: [{ name, cluster }], users: [{ name, user }], contexts };
  return JSON.stringify({ ...config, 'current-context': name }, undefined, 2);
}

/** Writes a kubeconfig that only its owner can read. */
export function writeKubeconfig(path: string, parts: KubeconfigParts): void {
  writeFileSync(path, kubeconfigText(parts), { mode: 0o600 });
}
