import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { OnFinished } from './on-finished.js';

/** Makes an empty folder outside the checkout, which is removed when its owner ends. */
export function scratchFolder(onFinished: OnFinished): string {
  const folder = mkdtempSync(join(tmpdir(), 'crdsmith-test-'));
  // A program that was killed a moment ago may still be writing into it.
  onFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}
