import type { ChildProcess } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import type { FaultProxy } from 'crdsmith/testing';
import { node, Program } from '../setup/program.js';
import { heapFlags } from './heap.js';

/** Short timings, so that each fault is followed by a recovery within the run. */
const flags = [
  '--leader-elect',
  '--leader-elect-lease-duration=4s',
  '--leader-elect-renew-deadline=3s',
  '--leader-elect-retry-period=500ms',
  '--watch-timeout=3s',
  '--request-timeout=3s',
  '--retry-max=2s',
  '--shutdown-timeout=1s',
  '--log-format=json',
];

/** One process of the operator behind a proxy of its own. */
export class Replica {
  readonly proxy: FaultProxy;
  /** Exits that nobody asked for. */
  readonly crashes: string[] = [];
  leading = false;
  readonly #args: string[];
  readonly #log: string;
  #program: Program | undefined;
  #ending = false;

  /** `log` is the file that gets what it prints. */
  constructor(proxy: FaultProxy, args: string[], log: string) {
    writeFileSync(log, '');
    this.#log = log;
    this.proxy = proxy;
    this.#args = args;
  }

  get child(): ChildProcess {
    return this.#program!.child;
  }

  start(): void {
    this.#ending = this.leading = false;
    const program = (this.#program = new Program([node, ...heapFlags, ...this.#args, ...flags], () => undefined));
    program.child.stderr.on('data', (text: string) => {
      appendFileSync(this.#log, text);
      // A soak runs for hours, and the file has it all.
      program.stderr = program.stderr.slice(-2000);
      for (const [word] of text.matchAll(/Leading, with|Lost leadership/g)) this.leading = word === 'Leading, with';
    });
    void program.ended.then(({ code, stderr }) => {
      if (!this.#ending) this.crashes.push(`a replica exited by itself with ${code}: ${stderr}`);
    });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.#ending = true;
    await this.#program?.stop(signal);
  }
}
