import type { AnyKind } from '../../runtime/kube/kind.js';
import type { AnyObject } from '../../runtime/kube/object.js';

/** An object with its kind. */
export interface Found {
  /** Where the object is served. */
  readonly kind: AnyKind;
  /** The object as it was read. */
  readonly object: AnyObject;
}
