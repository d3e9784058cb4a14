import type { ExternalRef } from 'crdsmith';
import type { Primary } from './define.js';

interface Item {
  id: string;
  token: string;
  value: string | undefined;
}

/** A system outside the cluster that assigns ids, and the code of a dependent on it. */
export class Outside {
  readonly items = new Map<string, Item>();
  readonly calls: string[] = [];

  values(): unknown[] {
    return [...this.items.values()].map(({ value }) => value).sort();
  }

  dependent(extra: object = {}): Record<string, unknown> {
    const store = (item: Item, call: string): Item => (this.calls.push(call), this.items.set(item.id, item), item);
    const code = {
      desired: ({ spec }: Primary) =>
        spec.names ? new Map(spec.names.map((value) => [value, { value }])) : { value: spec.value },
      fetch: async ({ id, idempotencyKey }: ExternalRef) =>
        [...this.items.values()].find((x) => (id ? x.id === id : x.token === idempotencyKey)),
      create: async ({ value }: Item, ref: ExternalRef) =>
        store({ id: `id-${this.calls.length}`, token: ref.idempotencyKey, value }, 'create'),
      update: async (actual: Item, { value }: Item) => store({ ...actual, value }, 'update'),
      delete: async ({ id }: Item) => void (this.calls.push('delete'), this.items.delete(id)),
    };
    return { external: true, ...code, ...extra };
  }
}
