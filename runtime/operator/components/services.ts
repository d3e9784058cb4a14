import type { OperatorDefinition, ServicesContext } from '../../authoring/definition.js';
import { messageOf } from '../../kube/errors.js';
import type { Component } from '../lifecycle.js';

/** The author's `services.ts`: makes the services, and closes what they registered with `onStop`. */
export class Services implements Component {
  readonly #definition: OperatorDefinition;
  readonly #context: Omit<ServicesContext, 'onStop'>;
  readonly #closers: (() => unknown)[] = [];
  #value: unknown;

  /** Services that are `given`, as in a test, are used in place of the definition's. */
  constructor(definition: OperatorDefinition, given: unknown, context: Omit<ServicesContext, 'onStop'>) {
    this.#definition = definition;
    this.#context = context;
    this.#value = given;
  }

  /** What reconcilers get as `context.services`, once this has started. */
  get value(): unknown {
    return this.#value;
  }

  async start(): Promise<void> {
    try {
      this.#value ??= await this.#definition.createServices?.({
        ...this.#context,
        onStop: (close) => void this.#closers.push(close),
      });
    } catch (error) {
      throw new Error(`createServices failed: ${messageOf(error)}`, { cause: error });
    }
  }

  async stop(): Promise<void> {
    for (const close of this.#closers.toReversed()) {
      try {
        await close();
      } catch (error) {
        this.#context.log.error({ err: error }, `A service did not close: ${messageOf(error)}`);
      }
    }
  }
}
