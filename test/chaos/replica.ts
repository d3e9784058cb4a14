import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import type { FaultProxy } from 'crdsmith/testing';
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
  child!: ChildProcess;
  leading = false;
  readonly #args: string[];
  readonly #log: string;
  #ending = false;

  /** `log` is the file that gets what it prints. */
  constructor(proxy: FaultProxy, args: string[], log: string) {
    writeFileSync(log, '');
    this.#log = log;
    this.proxy = proxy;
    this.#args = args;
  }

  start(): void {
    let tail = '';
    this.#ending = this.leading = false;
    this.child = spawn(process.execPath, [...heapFlags, ...this.#args, ...flags]);
    this.child.stderr!.on('data', (chunk: Buffer) => {
      appendFileSync(this.#log, chunk);
      tail = (tail + String(chunk)).slice(-2000);
      for (const [word] of String(chunk).matchAll(/Leading, with|Lost leadership/g))
        this.leading = word === 'Leading, with';
    });
    this.child.on(
      'exit',
      (code) => this.#ending || this.crashes.push(`a replica exited by itself with ${code}: ${tail}`),
    );
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.#ending = true;
    if (this.child.kill(signal)) await once(this.child, 'exit');
  }
}
