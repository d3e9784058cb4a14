import { TerminalError } from '../../authoring/outcome.js';
import { field, isFields, type Fields } from '../../kube/json.js';
import { groupOf, type AnyKind } from '../../kube/kind.js';

type Items = readonly Fields[];

const podSpecPaths: ReadonlyMap<string, readonly string[]> = new Map([
  ['/Pod', ['spec']],
  ['/PodTemplate', ['template', 'spec']],
  ['batch/CronJob', ['spec', 'jobTemplate', 'spec', 'template', 'spec']],
  ...[
    '/ReplicationController',
    'apps/Deployment',
    'apps/StatefulSet',
    'apps/DaemonSet',
    'apps/ReplicaSet',
    'batch/Job',
  ].map((kind): [string, string[]] => [kind, ['spec', 'template', 'spec']]),
]);

/** Keeps the last item for each key, after `join` has seen it together with the one that it replaces. */
function distinct(
  items: unknown,
  keyOf: (item: Fields) => unknown,
  join = (_: Fields, later: Fields): Fields => later,
): unknown {
  if (!Array.isArray(items) || !items.every(isFields) || new Set(items.map(keyOf)).size === items.length) return items;
  const byKey = new Map<unknown, Fields>();
  for (const item of items) {
    const earlier = byKey.get(keyOf(item));
    byKey.delete(keyOf(item));
    byKey.set(keyOf(item), earlier ? join(earlier, item) : item);
  }
  return [...byKey.values()];
}

/** `$(NAME)`, or the `$$` that escapes one. */
const reference = /\$\$|\$\(([^)]*)\)/g;

/** Writes out each `$(NAME)` that refers to a definition which a later one replaces, as in `PATH=$(PATH):/app`. */
function resolveOverridden(env: Items): Items {
  const last = new Map(env.map(({ name }, i) => [name, i]));
  const overridden = new Map<unknown, { item: Fields; at: number }>();
  return env.map((given, i) => {
    const expand = (text: string, name: string | undefined): string => {
      const earlier = overridden.get(name);
      if (!earlier) return text;
      if (earlier.item.valueFrom)
        throw new TerminalError(
          `env sets ${name} twice and uses the first, which has valueFrom. Give that another name`,
        );
      // A reference that led nowhere in its old place must not find a variable that lies between the two.
      const between = (inner: string | undefined): boolean => last.get(inner)! > earlier.at && last.get(inner)! < i;
      return ((earlier.item.value ?? '') as string).replace(reference, (x, inner?: string) =>
        between(inner) ? `$${x}` : x,
      );
    };
    const { value } = given;
    const item = typeof value === 'string' ? { ...given, value: value.replace(reference, expand) } : given;
    if (last.get(item.name) === i) overridden.delete(item.name);
    else overridden.set(item.name, { item, at: i });
    return item;
  });
}

function joinPorts(earlier: Fields, later: Fields): Fields {
  if (earlier.name && later.name && earlier.name !== later.name) {
    const names = `${earlier.name as string} and ${later.name as string}`;
    throw new TerminalError(`the ports ${names} have one number, which server-side apply cannot store. Keep one name`);
  }
  return { ...earlier, ...later, name: later.name ?? earlier.name };
}

function joinAliases(earlier: Fields, later: Fields): Fields {
  return { ...later, hostnames: [...new Set([earlier.hostnames, later.hostnames].flatMap((names) => names ?? []))] };
}

function distinctContainer(container: unknown): unknown {
  if (!isFields(container)) return container;
  const byName = ({ name }: Fields): unknown => name;
  const env = distinct(container.env, byName);
  return {
    ...container,
    env: env === container.env ? env : distinct(resolveOverridden(container.env as Items), byName),
    ports: distinct(container.ports, (x) => JSON.stringify([x.containerPort, x.protocol ?? 'TCP']), joinPorts),
  };
}

function distinctAt(value: unknown, [key, ...rest]: readonly string[]): unknown {
  if (!isFields(value)) return value;
  if (key !== undefined) return { ...value, [key]: distinctAt(field(value, key), rest) };
  const containers = (list: unknown): unknown => (Array.isArray(list) ? list.map(distinctContainer) : list);
  return {
    ...value,
    containers: containers(value.containers),
    initContainers: containers(value.initContainers),
    imagePullSecrets: distinct(value.imagePullSecrets, ({ name }) => name),
    hostAliases: distinct(value.hostAliases, ({ ip }) => ip, joinAliases),
  };
}

/**
 * A desired object in which no list has two items with one key, and that means the same. A plain create accepts such
 * lists, as when a user's variable overrides a default, but an apply refuses them.
 */
export function withDistinctItems(desired: Fields, kind: AnyKind): Fields {
  const id = `${groupOf(kind)}/${kind.kind}`;
  if (id === '/ServiceAccount') return { ...desired, secrets: distinct(desired.secrets, ({ name }) => name) };
  const path = podSpecPaths.get(id);
  return path ? (distinctAt(desired, path) as Fields) : desired;
}
