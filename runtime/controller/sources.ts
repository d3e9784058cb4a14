import type { AnyModel } from '../authoring/definition.js';
import type { SourceContext } from '../authoring/source.js';
import { messageOf } from '../kube/errors.js';
import { backoffDelay, sleep } from '../kube/time.js';

const backoff = { initial: 250, max: 60_000 };

/** Runs a source until its signal aborts, and again after each failure. */
export async function runSource(
  source: { run(context: SourceContext<AnyModel>): Promise<void> },
  context: SourceContext<AnyModel>,
): Promise<void> {
  const { signal, log } = context;
  for (let failures = 0; !signal.aborted;) {
    const started = performance.now();
    try {
      return await source.run(context);
    } catch (error) {
      if (signal.aborted) return;
      log.error({ err: error }, `The source failed: ${messageOf(error)}`);
    }
    failures = performance.now() - started > backoff.max ? 1 : failures + 1;
    await sleep(backoffDelay(backoff, failures), signal);
  }
}
