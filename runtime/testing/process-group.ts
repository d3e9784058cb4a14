import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

/** Reads `+pid` and `-pid` lines. When its input closes, however the parent ended, it kills them and tidies up. */
const watchdog = `
const pids = new Set();
require('node:readline').createInterface({ input: process.stdin })
  .on('line', (line) => (line[0] === '+' ? pids.add(Number(line.slice(1))) : pids.delete(Number(line.slice(1)))))
  .on('close', () => {
    for (const pid of pids) try { process.kill(pid, 'SIGKILL'); } catch {}
    require('node:fs').rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 10 });
  });`;

/** A running program. */
export interface Member {
  /** Throws, with the end of its log, if it has exited. */
  assertAlive(): void;
  kill(): Promise<void>;
}

/** Programs and a scratch folder that cannot outlive this process, even if it is killed. */
export class ProcessGroup {
  readonly folder: string = mkdtempSync(join(tmpdir(), 'crdsmith-cluster-'));
  readonly #watchdog: ChildProcess;
  readonly #members = new Set<Member>();
  #closed: Promise<unknown> | undefined;

  constructor() {
    const env = { ...process.env, NODE_OPTIONS: '' };
    this.#watchdog = spawn(process.execPath, ['-e', watchdog, this.folder], {
      detached: true,
      env,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#watchdog.stdin!.on('error', () => undefined);
  }

  start(program: string, args: readonly string[]): Member {
    const log = join(this.folder, `${basename(program)}.log`);
    const output = openSync(log, 'w');
    const child = spawn(program, args, { detached: true, stdio: ['ignore', output, output] });
    closeSync(output);
    if (child.pid) this.#watchdog.stdin!.write(`+${child.pid}\n`);
    let ending: string | undefined;
    const ended = once(child, 'exit').then(
      ([code, signal]) => (ending = `exited with ${String(code ?? signal)}`),
      (error: Error) => (ending = `did not start: ${error.message}`),
    );
    const member: Member = {
      assertAlive() {
        if (ending) throw new Error(`${basename(program)} ${ending}\n${readFileSync(log, 'utf8').slice(-2000)}`);
      },
      async kill() {
        child.kill('SIGKILL');
        await ended;
      },
    };
    this.#members.add(member);
    void ended.then(() => this.#members.delete(member) && this.#watchdog.stdin!.write(`-${child.pid}\n`));
    return member;
  }

  async close(): Promise<void> {
    await (this.#closed ??= Promise.all([...this.#members].map((member) => member.kill())).then(() => {
      this.#watchdog.stdin!.end();
      return once(this.#watchdog, 'exit');
    }));
  }
}
