import type { EventInput } from '../authoring/context.js';
import type { DependentRun } from './dependent-run.js';

/** Says in the log, and in an Event on the primary, what the runtime has done or found. A dry run says nothing. */
export function announce({ context, plan }: DependentRun, event: EventInput): void {
  if (plan) return;
  context.log[event.type === 'Warning' ? 'warn' : 'info'](event.message);
  context.event(event);
}
