// This file is yours: crdsmith wrote it once, and never touches it again.
import type { ClaimsMapper } from '../model.gen.js';

/** Says which Ledger a Secret names. It must be pure: the runtime indexes its results. */
export const claims: ClaimsMapper = (object) => {
  return object.metadata.labels?.ledger ? { name: object.metadata.labels.ledger } : undefined;
};
