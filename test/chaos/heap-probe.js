// Preloaded into an operator's process: on SIGUSR2 it collects garbage and prints the heap that is left.
import process from 'node:process';

process.on('SIGUSR2', () => {
  globalThis.gc();
  globalThis.gc();
  process.stdout.write(`${process.memoryUsage().heapUsed}\n`);
});
