/** Whether one object is ready: yes, not yet, or not without a change. */
export type Readiness = { readonly state: 'ready' } | { readonly state: 'waiting' | 'failed'; readonly reason: string };

/** It is ready. */
export const ready: Readiness = { state: 'ready' };

/** It is not ready for this reason. Without a reason it is ready. */
export function waitingFor(reason: string | undefined): Readiness {
  return reason === undefined ? ready : { state: 'waiting', reason };
}

/** It will not become ready by waiting. */
export function failedWith(reason: string): Readiness {
  return { state: 'failed', reason };
}

/** In a plan: it would be created, so nothing is known of it or of what depends on it. */
export const notYetCreated: Readiness = waitingFor('it does not exist yet');

/** An author's `ready()` result as a readiness. Only `true` is ready. */
export function authorReadiness(result: unknown): Readiness {
  return result === true ? ready : waitingFor((typeof result === 'string' && result) || 'it is not ready');
}
