// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Absent, type Desired, type Live } from 'crdsmith';
import type { ConfigMap, Ledger, MirrorDependentContext, MirrorInputs, LedgerModel } from '../model.gen.js';

export class MirrorDependent extends Dependent<LedgerModel, 'mirror'> {
  /**
   * The ConfigMap as it should be. Return `absent` to have it deleted.
   * The runtime adds the name, namespace and owner. The same inputs must give the same result.
   */
  desired(primary: Live<Ledger>, inputs: MirrorInputs, context: MirrorDependentContext): Desired<ConfigMap> | Absent {
    return { metadata: { namespace: 'kube-public' }, data: { key: inputs.key.metadata.name } };
  }
}
