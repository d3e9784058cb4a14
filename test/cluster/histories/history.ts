import { ApiError, type Kind } from 'crdsmith';
import { expect } from 'vitest';
import { diffValues } from '../../../runtime/kube/diff.js';
import type { Random } from '../../chaos/random.js';
import type { Scene } from '../setup/scene.js';
import { Widget } from '../setup/test-crds.js';
import type { Loose } from '../setup/webhook.js';
import { additions, alter, collide, podSpecOf, remove, type Addition } from './edits.js';
import { Choices, formOf } from './forms.js';

/** The field manager of the operator that is being replaced. */
export const legacyManager = 'legacy-operator';

/** The name of the dependent for a kind and a way of updating. */
export function dependentName({ kind }: Kind<unknown>, update: string): string {
  return `${kind.toLowerCase()}-${update}`;
}

/** An object without what differs by nature: our marks, and what the server hands out. */
function comparable({ metadata, status: _, ...content }: Loose): Loose {
  const object = structuredClone({
    ...content,
    metadata: { labels: metadata.labels, annotations: metadata.annotations },
  });
  // The webhook's container follows the others that there were at the time.
  podSpecOf(object)?.containers.sort((a: Loose, b: Loose) => Number(a.name === 'proxy') - Number(b.name === 'proxy'));
  const text = JSON.stringify(object, (key, value) => {
    if (/^crdsmith\/|^stamp$|controller-uid$|template\.generation$/.test(key)) return undefined;
    return /^(clusterIPs?|nodePort|healthCheckNodePort)$/.test(key) && String(value) !== 'None' ? 'assigned' : value;
  });
  return JSON.parse(text, (key, value) =>
    key === 'annotations' && Object.keys(value).length === 0 ? undefined : value,
  );
}

/** One object's random life, and the judgement of how it ended. */
export class History {
  readonly name: string;
  readonly mutated: boolean;
  /** What has happened so far, for the report of a failure. */
  readonly steps: string[] = [];
  readonly #t: Scene;
  readonly #kind: Kind<unknown>;
  readonly #random: Random;
  readonly #update: string;
  #form: Loose;
  #added = new Set<Addition>();
  /** The object that has the additions. One that is made again starts without. */
  #addedTo: string | undefined;

  constructor(t: Scene, kind: Kind<unknown>, random: Random) {
    this.#t = t;
    this.#kind = kind;
    this.#random = random;
    this.#update = random.pick(['apply', 'apply', 'recreate']);
    this.mutated = random.below(3) === 0;
    this.name = `${this.mutated ? 'mutated' : 'plain'}-${kind.kind.toLowerCase()}`;
    this.#form = formOf(kind, new Choices(random));
  }

  /** Makes the primary, and perhaps first an object for it to adopt. */
  async begin(): Promise<void> {
    const origin = this.#random.pick(['new', 'new', 'created', 'applied', 'legacy']);
    this.steps.push(`update: ${this.#update}, ${origin}, ${JSON.stringify(this.#form)}`);
    if (origin !== 'new') {
      const client = this.#t.cluster.admin.with({ fieldManager: origin === 'legacy' ? legacyManager : 'kubectl' });
      const form = origin === 'legacy' ? formOf(this.#kind, new Choices(this.#random)) : this.#form;
      if (origin === 'legacy') this.steps.push(`it had ${JSON.stringify(form)}`);
      await client[origin === 'applied' ? 'apply' : 'create'](this.#kind, this.#manifest(form, this.#t.namespace));
    }
    await this.#t.widget(this.name, this.#spec());
  }

  async step(): Promise<void> {
    const random = this.#random;
    const action = random.pick([
      'form',
      'form',
      'tweak',
      'collide',
      'collide',
      'alter',
      'remove',
      'add',
      'add',
      'forget',
    ]);
    // An edit that cannot be repaired yet would outlive the form that it collides with, and rightly stay.
    if (action === 'form' || action === 'tweak' || (await this.#ready())?.status !== 'True') {
      const next = formOf(this.#kind, new Choices(random));
      this.#form = action === 'tweak' ? { ...this.#form, metadata: next.metadata } : next;
      this.steps.push(`desired ${JSON.stringify(this.#form)}`);
      return void (await this.#t.patch(Widget, this.name, { spec: this.#spec() }));
    }
    const before = await this.#get();
    const object = structuredClone(before);
    const addition = random.pick(additions.filter((x) => (x.add(object), x.take(object))));
    const edited = structuredClone(before);
    if (action === 'collide') collide(edited, random);
    if (action === 'alter') alter(edited, this.#form, random);
    if (action === 'remove') remove(edited, this.#form, random);
    if (action === 'add') addition.add(edited);
    const editor = this.#t.cluster.admin.with({ fieldManager: 'editor' });
    try {
      if (action === 'forget') await editor.patch(this.#kind, before.metadata, { metadata: { managedFields: [{}] } });
      else await editor.replace(this.#kind, edited);
    } catch (error) {
      if (error instanceof ApiError && [400, 403, 409, 422].includes(error.code)) return;
      throw error;
    }
    const changes = diffValues(before, edited).map(({ path, after }) => `${path}=${JSON.stringify(after)}`);
    this.steps.push(`${action} ${changes.join(' ')}`);
    if (action !== 'add') return;
    if (this.#addedTo !== before.metadata.uid) this.#added = new Set();
    this.#addedTo = before.metadata.uid;
    this.#added.add(addition);
  }

  /** Compares the object with a plain creation of its last form in another namespace. Returns how it ended. */
  async judge(twinNamespace: string): Promise<'converged' | 'reported'> {
    const { admin } = this.#t.cluster;
    const fresh = await admin.with({ dryRun: true }).create(this.#kind, this.#manifest(this.#form, twinNamespace));
    const [object, ready] = [await this.#get(), await this.#ready()];
    if (ready?.status === 'False') {
      expect(ready.message).toMatch(/(spec|type|roleRef)\b.*"(update: recreate|allowDataLoss: true)"/s);
      // The report is true only if a person could not get there in place either, by replacing the whole object.
      const { metadata } = object;
      const replaced = await admin
        .with({ dryRun: true })
        .replace(this.#kind, this.#withAssigned(fresh, object, metadata))
        .then(comparable, (error: unknown) =>
          error instanceof ApiError && error.code === 422 ? undefined : Promise.reject(error),
        );
      expect({ ...replaced, metadata: {} }, `it was reported: ${ready.message}`).not.toEqual({
        ...comparable(fresh),
        metadata: {},
      });
      if (this.#update === 'recreate') expect(this.#kind.kind).toBe('PersistentVolumeClaim');
      return 'reported';
    }
    expect(ready?.status).toBe('True');
    const kept = object.metadata.uid === this.#addedTo ? [...this.#added] : [];
    expect(
      kept.filter((addition) => !addition.take(object)).map(({ name }) => name),
      'additions that are gone',
    ).toEqual([]);
    expect(comparable(object)).toEqual(comparable(fresh));
    return 'converged';
  }

  async version(): Promise<string> {
    return `${this.name} ${(await this.#get()).metadata.resourceVersion}`;
  }

  #withAssigned({ spec, ...fresh }: Loose, object: Loose, metadata: Loose): Loose {
    const text = JSON.stringify(spec ?? null, (key, value) => {
      if (/controller-uid$/.test(key)) return object.metadata.uid;
      return /^(clusterIPs?|nodePort|healthCheckNodePort)$/.test(key) && String(value) !== 'None' ? undefined : value;
    });
    return { ...fresh, metadata, spec: JSON.parse(text) ?? undefined };
  }

  #manifest(form: Loose, namespace: string): Loose {
    return { ...form, metadata: { ...form.metadata, name: this.name, namespace } };
  }

  #spec(): Record<string, string> {
    return {
      target: dependentName(this.#kind, this.#update),
      value: JSON.stringify(this.#manifest(this.#form, this.#t.namespace)),
    };
  }

  async #get(): Promise<Loose> {
    return structuredClone(await this.#t.appears(this.#kind, this.name));
  }

  #ready(): ReturnType<Scene['ready']> {
    return this.#t.ready(this.name);
  }
}
