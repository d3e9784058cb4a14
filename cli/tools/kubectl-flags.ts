/** Says which cluster kubectl is to use. */
export interface ClusterFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/** The same, as kubectl's arguments. */
export function kubectlFlags({ kubeconfig, context }: ClusterFlags): string[] {
  return [...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []), ...(context ? [`--context=${context}`] : [])];
}
