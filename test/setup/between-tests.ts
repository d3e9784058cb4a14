import { setImmediate } from 'node:timers/promises';
import { afterEach } from 'vitest';

// Tests that only compute never let the event loop turn. After a minute of those in a row, vitest's worker would take
// the answer that it has not read from the main process for one that never came, and fail the run.
afterEach(() => setImmediate());
