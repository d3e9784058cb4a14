import type { Operation, OperationOptions, OperationOutcome } from '../authoring/operation.js';
import { TerminalError } from '../authoring/outcome.js';
import type { ScheduleOptions, ScheduleOutcome, Timetable } from '../authoring/schedule.js';
import { firstOf } from '../dependents/summary.js';
import { messageOf } from '../kube/errors.js';
import type { Topology } from '../topology/topology.js';
import { JournalKeeper } from './journal-keeper.js';
import { OperationCall } from './operation.js';
import { checkSchedule } from './schedule.js';
import type { Stalls } from './stalls.js';
import type { OperationRun } from './step-runner.js';

/** The operations and schedules that one reconcile calls, and how each stands. */
export class ReconcileOperations {
  /** By name. One that threw has no outcome. */
  readonly outcomes: Map<string, OperationOutcome<unknown> | undefined> = new Map();
  readonly #run: OperationRun;
  readonly #topology: Topology;
  readonly #stalls: Stalls;
  readonly #schedules = new Set<string>();
  readonly #calls: Promise<unknown>[] = [];

  constructor(run: OperationRun, topology: Topology, stalls: Stalls) {
    this.#run = run;
    this.#topology = topology;
    this.#stalls = stalls;
  }

  /** Why the primary is stalled, if any operation is. */
  get stalled(): string | undefined {
    return firstOf(
      [...this.outcomes.values()].flatMap((outcome) => (outcome?.state === 'stalled' ? outcome.reason : [])),
    );
  }

  /** Resolves when every call has ended, even one that the author did not await. */
  async ended(): Promise<void> {
    while (this.#calls.length > 0) await Promise.allSettled(this.#calls.splice(0));
  }

  /** Answers `context.operation`. */
  operation(
    name: string,
    options: OperationOptions<unknown, unknown>,
    body: (op: Operation<unknown, unknown>) => unknown,
  ): Promise<OperationOutcome<unknown>> {
    return this.#track(async () => {
      this.#check('operation', name, this.outcomes.has(name));
      this.outcomes.set(name, undefined);
      const keeper = await JournalKeeper.open(this.#run, name, this.#topology.state === 'secret');
      const outcome = await new OperationCall(this.#run, this.#topology.kind, keeper, options, body)
        .advance()
        .catch((error: unknown) => {
          throw new Error(`${name}: ${messageOf(error)}`, { cause: error });
        });
      this.outcomes.set(name, outcome);
      this.#stalls.update(this.#run, name, outcome);
      return outcome;
    });
  }

  /** Answers `context.schedule`. */
  schedule(name: string, timetable: Timetable, options: ScheduleOptions): Promise<ScheduleOutcome> {
    return this.#track(async () => {
      this.#check('schedule', name, this.#schedules.has(name));
      this.#schedules.add(name);
      return checkSchedule(this.#run, name, timetable, options);
    });
  }

  #track<T>(call: () => Promise<T>): Promise<T> {
    const result = call();
    this.#calls.push(result);
    // A new promise, so that a rejection which the author ignores is still an unhandled one.
    return result.then((value) => value);
  }

  #check(what: 'operation' | 'schedule', name: string, used: boolean): void {
    const { state, name: controller } = this.#topology;
    if (!state)
      throw new TerminalError(`context.${what} needs state. Set "state: configMap" on ${controller} in operator.yaml.`);
    if (typeof name !== 'string' || !/^[A-Za-z][\w-]{0,49}$/.test(name))
      throw new TerminalError(
        `The name of each ${what} must be a letter and then up to 49 letters, digits, "-" and "_".`,
      );
    if (used) throw new TerminalError(`The ${what} ${name} is called twice in one reconcile. Give each its own name.`);
  }
}
