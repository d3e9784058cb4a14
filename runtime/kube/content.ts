import { jsonEqual, type Fields } from './json.js';
import type { AnyObject } from './object.js';

/** Whether two objects agree in all but metadata and status: in `spec`, or in such as a ConfigMap's `data`. */
export function sameContent(a: AnyObject, b: AnyObject): boolean {
  const omitted = { metadata: undefined, status: undefined };
  return jsonEqual({ ...a, ...omitted }, { ...b, ...omitted });
}

/** The parts of an object that `desired()` can set. */
export function contentOf(object: Readonly<Fields>): Fields {
  const { apiVersion: _version, kind: _kind, status: _status, ...content } = object;
  const { labels, annotations, finalizers } = object.metadata as Fields;
  return { ...content, metadata: { labels, annotations, finalizers } };
}

/** An object, unless it is another one that has taken the name. */
export function withUid(object: AnyObject | undefined, uid: string | undefined): AnyObject | undefined {
  return object?.metadata.uid === uid ? object : undefined;
}
