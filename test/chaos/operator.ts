// The example, which also routes the fields like `spec.hosts` that the CRD gains during a run.
import { run } from 'crdsmith';
import { definition } from '../../generated/controllers.gen.js';
import { RoutesDependent } from '../../generated/controllers/web-page/dependents/routes.js';
import { hostsOf } from './api.js';

const { desired } = RoutesDependent.prototype;
RoutesDependent.prototype.desired = (page, inputs) =>
  desired({ ...page, spec: { ...page.spec, hosts: hostsOf(page.spec) } }, inputs);

await run(definition);
