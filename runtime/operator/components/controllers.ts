import type { OperatorDefinition } from '../../authoring/definition.js';
import { buildController, type ControllerDependencies } from '../../controller/build-controller.js';
import type { Controller } from '../../controller/controller.js';
import type { Component } from '../lifecycle.js';
import type { Services } from './services.js';

/** An operator's controllers. From `start` on they fill their caches and queues. Only `LeaderWork` has them reconcile. */
export class Controllers implements Component {
  readonly #definition: OperatorDefinition;
  readonly #services: Services;
  readonly #dependencies: Omit<ControllerDependencies, 'operator' | 'services'>;
  #all: readonly Controller[] = [];

  constructor(
    definition: OperatorDefinition,
    services: Services,
    dependencies: Omit<ControllerDependencies, 'operator' | 'services'>,
  ) {
    this.#definition = definition;
    this.#services = services;
    this.#dependencies = dependencies;
  }

  get all(): readonly Controller[] {
    return this.#all;
  }

  start(): void {
    const dependencies = { ...this.#dependencies, operator: this.#definition, services: this.#services.value };
    this.#all = this.#definition.controllers.map((definition) => buildController(definition, dependencies));
  }

  stop(): void {
    for (const { caches } of this.#all) caches.release();
  }
}
