import { setMaxListeners } from 'node:events';
import type { OperatorDefinition } from '../../authoring/definition.js';
import type { Transport } from '../../client/transport.js';
import type { Cluster } from '../../cluster/cluster.js';
import { listedNamespaces } from '../../cluster/namespaces.js';
import { messageOf } from '../../kube/errors.js';
import type { Logger } from '../../telemetry/log.js';
import { leasePermissions, needsOf, operatorPermissions } from '../../topology/permissions.js';
import type { Component } from '../lifecycle.js';
import { missingKinds, missingPermissions } from '../preflight.js';

/** What the start-up check looks at. */
export interface StartupCheckDependencies {
  readonly definition: OperatorDefinition;
  readonly cluster: Cluster;
  readonly transport: Transport;
  /** Where the Lease is, if there is an election. */
  readonly leaseNamespace: string | undefined;
  readonly log: Logger;
}

/** Logs, in the background and in one message, every CRD and right that the operator lacks. */
export class StartupCheck implements Component {
  readonly #dependencies: StartupCheckDependencies;
  readonly #stop = new AbortController();

  constructor(dependencies: StartupCheckDependencies) {
    this.#dependencies = dependencies;
    setMaxListeners(0, this.#stop.signal);
  }

  start(): void {
    const { log } = this.#dependencies;
    this.#findMissing().then(
      (missing) => missing.length > 0 && log.error(`The operator lacks:\n${missing.map((x) => `  - ${x}`).join('\n')}`),
      (error: unknown) => log.warn(`The start-up check was skipped: ${messageOf(error)}`),
    );
  }

  stop(): void {
    this.#stop.abort();
  }

  abandon(): void {
    this.stop();
  }

  /** A check that fails is logged, and spoils no other. */
  async #findMissing(): Promise<string[]> {
    const {
      definition,
      cluster: { namespaces, ownNamespace },
      transport,
      leaseNamespace,
      log,
    } = this.#dependencies;
    const watched = listedNamespaces(namespaces, ownNamespace);
    const needs = needsOf(operatorPermissions(definition.controllers, namespaces), watched, ownNamespace);
    if (leaseNamespace !== undefined) needs.push(...needsOf(leasePermissions, watched, leaseNamespace));
    const { signal } = this.#stop;
    const skipped = (error: unknown): void => {
      if (!signal.aborted) log.warn(`A start-up check was skipped: ${messageOf(error)}`);
    };
    const found = [
      missingKinds(transport, definition, signal, skipped),
      missingPermissions(transport, needs, signal, skipped),
    ];
    return (await Promise.all(found)).flat();
  }
}
