import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../kube/errors.js';
import { digest } from '../kube/json.js';
import { createAgent } from './agent.js';
import { closePluginInput, forgetAgents } from './kubeconfig-internals.js';
import { copyKubeConfig } from './kubeconfig.js';

/** What a request needs to authenticate. */
export interface Identity {
  readonly agent: Agent;
  /** Names and values in turn. */
  readonly headers: readonly string[];
}

const refreshAfter = 60_000;
const pluginTimeout = 60_000;

/** Turns a `KubeConfig` into a keep-alive agent and headers, and follows rotated tokens and certificates. */
export class Credentials {
  #config: KubeConfig;
  #identity: Identity | undefined;
  #expires = 0;
  #rejected = false;
  #refreshing: Promise<Identity> | undefined;
  #tls = '';

  constructor(config: KubeConfig) {
    this.#config = config;
  }

  /**
   * The identity to use now. Concurrent callers share one refresh, and so one run of an exec plugin. Nobody waits for
   * it while the old identity works: a slow plugin would otherwise cost the leader its Lease.
   */
  current(): Identity | Promise<Identity> {
    const usable = this.#rejected ? undefined : this.#identity;
    if (usable && performance.now() < this.#expires) return usable;
    this.#refreshing ??= this.#refresh().finally(() => (this.#refreshing = undefined));
    if (!usable) return this.#refreshing;
    // A failure comes to light when the server rejects the old identity.
    this.#refreshing.catch(() => undefined);
    this.#expires = performance.now() + refreshAfter;
    return usable;
  }

  /** Reports a 401, so that the next request reads the token file, or runs the plugin, again. */
  reject(identity: Identity): void {
    if (identity !== this.#identity || this.#rejected) return;
    this.#rejected = true;
    const user = this.#config.getCurrentUser();
    const provider = user?.authProvider as { name?: string } | undefined;
    if (user?.exec || provider?.name === 'tokenFile') this.#config = copyKubeConfig(this.#config);
  }

  /** Closes the pooled connections. When one has gone dead without a word, the others probably have too. */
  dropIdle(): void {
    for (const socket of Object.values(this.#identity?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  close(): void {
    this.#identity?.agent.destroy();
  }

  async #refresh(): Promise<Identity> {
    const options: RequestOptions = {};
    let timer: NodeJS.Timeout | undefined;
    forgetAgents(this.#config);
    closePluginInput(this.#config);
    try {
      await new Promise((resolve, reject) => {
        const silence = 'the credential plugin did not answer. If it asks you to log in, do that with kubectl first';
        timer = setTimeout(() => reject(new Error(silence)), pluginTimeout).unref();
        this.#config.applyToHTTPSOptions(options).then(resolve, reject);
      });
    } catch (error) {
      // A syntax error quotes the plugin's output, which may be a token.
      const reason = error instanceof SyntaxError ? 'the credential plugin did not print JSON' : messageOf(error);
      throw new Error(`Cannot get credentials from the kubeconfig: ${reason}`);
    } finally {
      clearTimeout(timer);
      forgetAgents(this.#config);
    }
    const headers = { ...options.headers } as Record<string, string>;
    if (options.auth) headers.Authorization ??= `Basic ${Buffer.from(options.auth).toString('base64')}`;
    const list = Object.entries(headers).flatMap(([name, value]) => [name, value.trim()]);
    this.#identity = { agent: this.#agentFor(options), headers: list };
    this.#rejected = false;
    this.#expires = performance.now() + refreshAfter;
    return this.#identity;
  }

  #agentFor(options: RequestOptions): Agent {
    const tls = digest(JSON.stringify([options.ca, options.cert, options.key]), 32);
    if (this.#identity && tls === this.#tls) return this.#identity.agent;
    this.#tls = tls;
    if (this.#identity) Object.assign(this.#identity.agent, { keepAlive: false });
    this.dropIdle();
    return createAgent(this.#config.getCurrentCluster()!, options);
  }
}
