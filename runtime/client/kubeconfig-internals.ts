// The one place that touches private members of client-node's KubeConfig. test/unit/library-internals.test.ts fails if
// a release changes them.
import { spawn, type SpawnOptionsWithoutStdio } from 'node:child_process';
import type { KubeConfig } from '@kubernetes/client-node';

interface Internals {
  /** Since client-node 2. */
  readonly agentCache?: Map<unknown, unknown>;
  readonly authenticators: { execFn?: unknown }[];
}

/**
 * Has the next `applyToHTTPSOptions` make a new agent. client-node 2 keeps its agents, certificates and all, while ours
 * must follow a rotation, and be shared with no other user of the config. The only public way is a copy of the config,
 * which would also forget a credential plugin's token, and so run the plugin at every refresh.
 */
export function forgetAgents(config: KubeConfig): void {
  (config as unknown as Internals).agentCache?.clear();
}

/** KubeConfig leaves a plugin's standard input open, so one that reads it would wait for ever. It has no option for that. */
export function closePluginInput(config: KubeConfig): void {
  for (const authenticator of (config as unknown as Internals).authenticators) {
    if (authenticator.execFn !== spawn) continue;
    authenticator.execFn = (command: string, args: string[], options: SpawnOptionsWithoutStdio) =>
      spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  }
}
