import { BulkDependent, type Desired, type Live } from 'crdsmith';
import type { ConfigMap, Hub, HubModel } from '../model.gen.js';

/** As many ConfigMaps as the spec says. */
export class MapsDependent extends BulkDependent<HubModel, 'maps'> {
  desired({ spec }: Live<Hub>): Map<string, Desired<ConfigMap>> {
    return new Map(Array.from({ length: Number(spec.value) }, (_, i) => [String(i), { data: { value: String(i) } }]));
  }
}
