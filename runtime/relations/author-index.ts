import { messageOf } from '../api/errors.js';
import { describe } from '../api/kind.js';
import type { AnyObject } from '../api/object.js';
import type { Cache } from '../cache/cache.js';
import { TermIndex } from '../cache/term-index.js';
import type { Index } from '../model/context.js';
import type { Logger } from '../telemetry/log.js';

/** Keeps one of the author's indexes up to date, and returns the function that reads it. */
export function maintainIndex(definition: Index<unknown>, cache: Cache, log: Logger): (term: string) => AnyObject[] {
  const index = new TermIndex();
  cache.onChange(({ key, after }) => {
    try {
      index.set(key, after ? [...new Set(definition.terms(after))] : []);
    } catch (error) {
      log.error({ err: error }, `An index failed on ${describe(after!, after!.metadata)}: ${messageOf(error)}`);
    }
  });
  return (term) => {
    cache.assertSynced(undefined);
    return cache.getAll(index.keys(term));
  };
}
