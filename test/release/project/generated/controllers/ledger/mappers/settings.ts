// This file is yours: crdsmith wrote it once, and never touches it again.
import type { SettingsMapper } from '../model.gen.js';

/** Says which ConfigMap a Ledger names. It must be pure: the runtime indexes its results. */
export const settings: SettingsMapper = (primary) => {
  return { name: `${primary.metadata.name}-settings` };
};
