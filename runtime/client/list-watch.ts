import { resourceName, type AnyKind } from '../api/kind.js';
import type { AnyObject } from '../api/object.js';
import { ApiError, type Status } from './errors.js';
import { collectionPath, withQuery } from './paths.js';
import type { Transport } from './transport.js';

/** Narrows a list. */
export interface ListOptions {
  /** By default, all namespaces. */
  readonly namespace?: string | undefined;
  /** In kubectl's syntax, such as `tier=web,!legacy`. */
  readonly labelSelector?: string | undefined;
  /** In kubectl's syntax, such as `status.phase=Running`. */
  readonly fieldSelector?: string | undefined;
}

/** A set of objects to list or watch. */
export interface Collection extends ListOptions {
  readonly kind: AnyKind;
  readonly metadataOnly?: boolean | undefined;
}

/** One line of a watch. A bookmark's object has only a resource version. */
export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: AnyObject;
}

interface Page {
  metadata: { resourceVersion: string; continue?: string };
  items: AnyObject[] | null;
}

const pageSize = 500;

function action(verb: string, { kind, namespace }: Collection): string {
  return `${verb} ${resourceName(kind)}${kind.namespaced && namespace ? ` in namespace ${namespace}` : ''}`;
}

function accept(collection: Collection, type: string): string | undefined {
  return collection.metadataOnly ? `application/json;as=${type};g=meta.k8s.io;v=v1` : undefined;
}

/** Items of a built-in kind's list have no `kind`, and metadata-only objects have another one. */
function typed(object: AnyObject, { apiVersion, kind }: AnyKind): AnyObject {
  return Object.assign(object, { apiVersion, kind });
}

/** Reads a consistent snapshot page by page, and returns its resource version. */
export async function listPages(
  transport: Transport,
  collection: Collection,
  signal: AbortSignal | undefined,
  receive: (object: AnyObject) => void,
): Promise<string> {
  const { kind, namespace, labelSelector, fieldSelector } = collection;
  for (let next: string | undefined; ;) {
    const query = { labelSelector, fieldSelector, limit: pageSize, continue: next };
    const page = (await transport.send({
      method: 'GET',
      path: withQuery(collectionPath(kind, namespace), query),
      action: action('list', collection),
      accept: accept(collection, 'PartialObjectMetadataList'),
      signal,
    })) as Page;
    for (const item of page.items ?? []) receive(typed(item, kind));
    next = page.metadata.continue;
    if (!next) return page.metadata.resourceVersion;
  }
}

/** The server's latest resource version. It lists one name in one namespace, which is a single read for the server. */
export function latestVersion(
  transport: Transport,
  { kind, namespace = 'default' }: Collection,
  signal: AbortSignal,
): Promise<string> {
  const nothing = { kind, namespace, fieldSelector: 'metadata.name=-', metadataOnly: true };
  return listPages(transport, nothing, signal, () => undefined);
}

/** How to run one watch. */
export interface WatchOptions {
  readonly resourceVersion: string;
  /** The server is asked to end the watch after this many seconds. */
  readonly seconds: number;
  /** If it has not done so this many seconds later, the connection is dead. */
  readonly grace: number;
  readonly signal: AbortSignal;
  readonly opened: () => void;
  readonly receive: (event: WatchEvent) => void;
}

/** Resolves when the server ends the watch. Rejects with code 410 when the resource version has expired. */
export async function watch(transport: Transport, collection: Collection, options: WatchOptions): Promise<void> {
  const { kind, namespace, labelSelector, fieldSelector } = collection;
  const { resourceVersion, seconds, signal } = options;
  const query = { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, resourceVersion };
  await transport.send({
    method: 'GET',
    path: withQuery(collectionPath(kind, namespace), { ...query, timeoutSeconds: seconds }),
    action: action('watch', collection),
    accept: accept(collection, 'PartialObjectMetadata'),
    timeout: (seconds + options.grace) * 1000,
    signal,
    stream: {
      opened: options.opened,
      line(value) {
        const event = value as WatchEvent | { type: 'ERROR'; object: Status };
        if (event.type === 'ERROR') throw new ApiError(action('watch', collection), event.object);
        typed(event.object, kind);
        options.receive(event);
      },
    },
  });
}
