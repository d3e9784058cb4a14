import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { readable } from '../../runtime/telemetry/log.js';

function show(line: string): void {
  try {
    process.stdout.write(readable(line));
  } catch {
    console.log(line);
  }
}

/** The operator's process under `dev`. */
export class DevOperator {
  #child: ChildProcess | undefined;

  start(bundle: string, flags: readonly string[]): void {
    // Its input closes when `dev` ends, however that happens, and it then ends too.
    const follow = "data:text/javascript,process.stdin.on('end',()=>process.exit()).resume()";
    const args = [
      '--enable-source-maps',
      '--import',
      follow,
      bundle,
      '--log-level=debug',
      '--log-format=json',
      '--shutdown-timeout=200ms',
      ...flags,
    ];
    const child = (this.#child = spawn(process.execPath, args, { stdio: ['pipe', 'inherit', 'pipe'] }));
    createInterface({ input: child.stderr }).on('line', show);
    child.on('exit', (code) => {
      if (this.#child !== child) return;
      this.#child = undefined;
      if (code) console.log(`The operator exited with ${code}. Save a file to start it again.`);
    });
  }

  async stop(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    this.#child = undefined;
    const force = setTimeout(() => child.kill('SIGKILL'), 3000);
    child.kill();
    await once(child, 'exit');
    clearTimeout(force);
  }
}
