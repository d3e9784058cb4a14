import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';

/** The flags for Node that let `retainedHeap` measure a process. */
export const heapFlags = ['--expose-gc', '--import', new URL('heap-probe.js', import.meta.url).href];

/** The bytes of heap that survive a full collection. The process's output must be a pipe. */
export async function retainedHeap(child: ChildProcess): Promise<number> {
  child.kill('SIGUSR2');
  return Number(String((await once(child.stdout!, 'data'))[0]));
}
