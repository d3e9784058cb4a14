import type { Cluster } from '../../cluster/cluster.js';
import type { WorkOwnership } from '../../cluster/work-ownership.js';
import { within } from '../../kube/time.js';
import type { Logger } from '../../telemetry/log.js';
import type { Component } from '../lifecycle.js';
import type { Controllers } from './controllers.js';

/** What `LeaderWork` is made from. */
export interface LeaderWorkDependencies {
  readonly controllers: Controllers;
  readonly cluster: Cluster;
  readonly workOwnership: WorkOwnership;
  /** How long `stop` lets reconciles finish before it aborts them. */
  readonly shutdownTimeout: number;
  readonly log: Logger;
}

/** How long aborted reconciles get to return. */
const abortGrace = 2000;

/** What only the owner of the work does: it has the controllers reconcile and run their sources. */
export class LeaderWork implements Component {
  readonly #dependencies: LeaderWorkDependencies;
  #active = false;
  #drained = false;

  constructor(dependencies: LeaderWorkDependencies) {
    this.#dependencies = dependencies;
    // The election starts before this component does, and may be won in between.
    dependencies.workOwnership.onChange((change) => {
      if (change === 'lost') return this.standDown();
      // Caches that lack the last leader's writes would have this one undo them, or take them for done.
      dependencies.cluster.catchUp();
      this.#lead();
    });
  }

  /** Whether `stop` saw every reconcile and source return. */
  get drained(): boolean {
    return this.#drained;
  }

  start(): void {
    this.#active = true;
    if (this.#dependencies.workOwnership.leading) this.#lead();
  }

  /** Lets reconciles finish, and aborts those that do not. */
  async stop(): Promise<void> {
    const { controllers, shutdownTimeout, log } = this.#dependencies;
    const ended = this.#close().then(() => (this.#drained = true));
    await within(shutdownTimeout, ended);
    for (const controller of controllers.all) controller.interrupt();
    await within(abortGrace, ended);
    if (!this.#drained) log.warn('A reconcile or source ignores its signal, and is left behind');
  }

  /** Does not wait long for reconciles, since the code that has thrown may be the one that they are waiting for. */
  async abandon(): Promise<void> {
    this.standDown();
    await within(abortGrace, this.#close());
  }

  /** Starts no more reconciles, and aborts those in progress. */
  standDown(): void {
    const { all } = this.#dependencies.controllers;
    for (const controller of all) controller.standBy();
    for (const controller of all) controller.interrupt();
  }

  #lead(): void {
    if (this.#active) for (const controller of this.#dependencies.controllers.all) controller.lead();
  }

  #close(): Promise<unknown> {
    this.#active = false;
    return Promise.all(this.#dependencies.controllers.all.map((controller) => controller.close()));
  }
}
