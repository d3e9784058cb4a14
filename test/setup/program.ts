import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import type { OnFinished } from './on-finished.js';

/** The command that runs the Node of this process. */
export const node: string = process.execPath;
/** The compiled `crdsmith` command. */
export const cli: string = resolve('lib/cli/main.js');
/** The example operator's bundle. */
export const bundle: string = resolve('dist/operator.mjs');

/** Where and how to run a program. */
export interface ProgramOptions {
  readonly cwd?: string;
  /** Variables to add to those of this process. */
  readonly env?: NodeJS.ProcessEnv;
  /** Its whole standard input. Without this, the input stays open. */
  readonly input?: string;
}

/** How a program ended, and all that it printed. */
export interface Ending {
  /** Null if a signal ended it. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** As in a user's shell: nothing of the npm script that runs the tests, and no way to the developer's own cluster. */
function environment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)|^VITEST/i.test(name),
  );
  return { ...Object.fromEntries(inherited), KUBECONFIG: '/nonexistent' };
}

/** A running program, with what it has printed so far. It is killed when its owner ends. */
export class Program {
  readonly child: ChildProcessWithoutNullStreams;
  readonly ended: Promise<Ending>;
  stdout = '';
  stderr = '';

  constructor([file, ...args]: readonly string[], onFinished: OnFinished, { cwd, env, input }: ProgramOptions = {}) {
    this.child = spawn(file!, args, { cwd, env: { ...environment(), ...env } });
    this.child.stdout.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    // A program may exit before it has read its input. Its exit code then says why.
    this.child.stdin.on('error', () => undefined);
    if (input !== undefined) this.child.stdin.end(input);
    this.ended = once(this.child, 'close').then(() => ({
      code: this.child.exitCode,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
    onFinished(() => void this.child.kill('SIGKILL'));
  }

  /** Sends a signal, and waits until the program has ended. */
  stop(signal: NodeJS.Signals): Promise<Ending> {
    this.child.kill(signal);
    return this.ended;
  }
}

/** Runs a program that ends by itself, whatever its exit code. */
export function runToEnd(command: readonly string[], options: ProgramOptions = {}): Promise<Ending> {
  return new Program(command, () => undefined, { input: '', ...options }).ended;
}

/** Runs a program that has to succeed, and returns its standard output. A failure shows all that it printed. */
export async function run(command: readonly string[], options?: ProgramOptions): Promise<string> {
  const { code, stdout, stderr } = await runToEnd(command, options);
  if (code !== 0) throw new Error(`${command.join(' ')} exited with ${code}\n${stderr}${stdout}`);
  return stdout;
}

/** Runs shell commands as `run` runs a program, and stops at the first that fails. */
export function sh(script: string, options?: ProgramOptions): Promise<string> {
  return run(['sh', '-ec', script], options);
}
