import type { OperationOptions, UntilOptions } from 'crdsmith';
import { ConfigMap } from 'crdsmith/kinds';
import type { Sketch } from './define.js';
import type { Scene } from './scene.js';
import { Widget } from './test-crds.js';

/** An outside system whose members are moved to the version in `spec.value`, one at a time. */
export class Rollout {
  /** Each call of a step or an undo, in order. */
  readonly calls: string[] = [];
  /** The idempotency keys that each of those was given. */
  readonly keys = new Map<string, Set<string>>();
  /** The members that do not come back, as `member@version`. */
  readonly down = new Set<string>();

  note(call: string, idempotencyKey: string): string {
    this.calls.push(call);
    this.keys.set(call, (this.keys.get(call) ?? new Set<string>()).add(idempotencyKey));
    return call;
  }

  sketch(options: Pick<OperationOptions<unknown>, 'onKeyChange'> = {}, wait: UntilOptions = {}): Sketch {
    return {
      state: 'configMap',
      reconcile: async ({ spec }, context) => {
        const given = { ...options, key: spec.value, input: spec.names ?? ['a', 'b'] };
        const upgrade = await context.operation('upgrade', given, async (op) => {
          for (const name of op.input) {
            const member = `${name}@${op.key}`;
            await op.step(`move ${name}`, ({ idempotencyKey }) => this.note(member, idempotencyKey), {
              undo: (moved, { idempotencyKey }) => this.note(`undo ${moved}`, idempotencyKey),
            });
            await op.until(`${name} is back`, () => !this.down.has(member) || 'it does not answer', wait);
          }
          return { version: op.key };
        });
        return upgrade.state === 'done' ? { status: upgrade.value } : { waiting: upgrade.reason };
      },
    };
  }
}

/** Sets an annotation on the Widget `w`. */
export function annotate(t: Scene, name: string, value: string | null): Promise<unknown> {
  return t.patch(Widget, 'w', { metadata: { annotations: { [name]: value } } });
}

/** Changes the text of the records in the one state object, as a person with an editor would. */
export async function editRecords(t: Scene, edit: (text: string) => string): Promise<void> {
  const selected = { namespace: t.namespace, labelSelector: 'crdsmith/dependent=crdsmith.state' };
  const [state] = await t.cluster.client.list(ConfigMap, selected);
  await t.patch(ConfigMap, state!.metadata.name, { data: { 'records.json': edit(state!.data!['records.json']!) } });
}
