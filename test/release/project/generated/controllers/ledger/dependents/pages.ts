// This file is yours: crdsmith wrote it once, and never touches it again.
import { BulkDependent, type Absent, type Desired, type Live } from 'crdsmith';
import type { ConfigMap, Ledger, PagesDependentContext, PagesInputs, LedgerModel } from '../model.gen.js';

export class PagesDependent extends BulkDependent<LedgerModel, 'pages'> {
  /**
   * Each ConfigMap as it should be, by key. One whose key is left out is deleted.
   * The runtime adds the name, namespace and owner. The same inputs must give the same result.
   */
  desired(
    primary: Live<Ledger>,
    inputs: PagesInputs,
    context: PagesDependentContext,
  ): Map<string, Desired<ConfigMap>> | Absent {
    return new Map(['one', 'Two & three'].map((key) => [key, { data: { text: primary.spec.message } }]));
  }
}
