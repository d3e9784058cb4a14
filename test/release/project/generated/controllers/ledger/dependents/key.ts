// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Absent, type Desired, type Live } from 'crdsmith';
import type { Secret, Ledger, KeyDependentContext, KeyInputs, LedgerModel } from '../model.gen.js';

export class KeyDependent extends Dependent<LedgerModel, 'key'> {
  /**
   * The Secret as it should be. Return `absent` to have it deleted.
   * The runtime adds the name, namespace and owner. The same inputs must give the same result.
   */
  desired(primary: Live<Ledger>, inputs: KeyInputs, context: KeyDependentContext): Desired<Secret> | Absent {
    return { metadata: { generateName: 'key-' }, stringData: { key: 'example' } };
  }
}
