// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Absent, type Desired, type Live } from 'crdsmith';
import type { ConfigMap, Ledger, ArchiveDependentContext, ArchiveInputs, LedgerModel } from '../model.gen.js';

export class ArchiveDependent extends Dependent<LedgerModel, 'archive'> {
  /**
   * The ConfigMap as it should be. Return `absent` to have it deleted.
   * The runtime adds the name, namespace and owner. The same inputs must give the same result.
   */
  desired(primary: Live<Ledger>, inputs: ArchiveInputs, context: ArchiveDependentContext): Desired<ConfigMap> | Absent {
    return { data: { labels: JSON.stringify(context.selectorLabels('archive')) } };
  }
}
