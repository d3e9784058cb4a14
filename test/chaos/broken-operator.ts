// The example with two faults, to show that the oracle can fail: HTML is never updated, and a job outlives its Pod.
import { definition } from '../../generated/controllers.gen.js';

for (const { topology } of definition.controllers) {
  Object.assign(topology.dependents?.html ?? {}, { update: 'never' });
  Object.assign(topology.dependents?.runner ?? {}, { onLost: 'report' });
}
await import('./operator.js');
