import type { Index } from '../authoring/context.js';
import type { Cache } from '../cache/cache.js';
import { TermIndex } from '../cache/term-index.js';
import { messageOf } from '../kube/errors.js';
import { describe } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';
import type { Logger } from '../telemetry/log.js';

/** An object of a metadata cache that throws when its other fields are read. Its type says that it has them. */
function metadataOnly(object: AnyObject, refuse: (field: string) => never): AnyObject {
  return new Proxy(object, {
    get: (target, key) =>
      typeof key === 'symbol' || key in target || key === 'toJSON'
        ? (Reflect.get(target, key) as unknown)
        : refuse(key),
  });
}

/** Keeps one of the author's indexes up to date, and returns the function that reads it. */
export function maintainIndex(definition: Index<unknown>, cache: Cache, log: Logger): (term: string) => AnyObject[] {
  const index = new TermIndex();
  let refusal: Error | undefined;
  const refuse = (field: string): never => {
    throw (refusal = new Error(
      `The index over ${definition.kind.kind} reads "${field}", but its relation has "cache: metadata". ` +
        'Remove that setting, or index by metadata alone.',
    ));
  };
  cache.addIndexer(({ key, after }) => {
    if (refusal) return;
    try {
      const object = after && cache.spec.metadataOnly ? metadataOnly(after, refuse) : after;
      index.set(key, object ? [...new Set(definition.terms(object))] : []);
    } catch (error) {
      log.error({ err: error }, `An index failed on ${describe(after!, after!.metadata)}: ${messageOf(error)}`);
    }
  });
  return (term) => {
    if (refusal) throw refusal;
    cache.assertSynced(undefined);
    return cache.getAll(index.keys(term));
  };
}
