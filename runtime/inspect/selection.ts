import type { Controller } from '../controller/controller.js';
import { groupOf } from '../kube/kind.js';
import { kebabCase } from '../kube/names.js';
import type { AnyObject } from '../kube/object.js';

/** A primary, and a controller that reconciles it. */
export interface Selected {
  readonly controller: Controller;
  readonly primary: AnyObject;
}

/** The cached primaries that `webpage` or `webpage/hello` names, or all of them. The kind may be a controller's name. */
export function selectPrimaries(
  controllers: readonly Controller[],
  target: string | undefined,
  namespace: string | undefined,
): Selected[] {
  const [type, name, extra] = target?.split('/') ?? [];
  const matching = controllers.filter(({ topology }) => {
    const { kind, plural } = topology.kind;
    const names = [kind, plural, ...(topology.shortNames ?? [])].flatMap((x) => [x, `${x}.${groupOf(topology.kind)}`]);
    return (
      type === undefined ||
      [topology.name, kebabCase(topology.name), ...names].some((x) => x.toLowerCase() === type.toLowerCase())
    );
  });
  if (target !== undefined && (matching.length === 0 || extra !== undefined)) {
    const known = [...new Set(controllers.map(({ topology }) => topology.kind.kind.toLowerCase()))].join(', ');
    throw new Error(`"${target}" is not KIND or KIND/NAME. The kinds are: ${known}.`);
  }
  const selected = matching.flatMap((controller) => {
    const { primaries } = controller;
    return primaries
      .getAll([...primaries.entries()].map(([key]) => key))
      .filter(
        ({ metadata }) =>
          (name ?? metadata.name) === metadata.name && (!namespace || (metadata.namespace ?? namespace) === namespace),
      )
      .map((primary) => ({ controller, primary }));
  });
  if (name !== undefined && selected.length === 0)
    throw new Error(`${target} was not found${namespace ? ` in namespace ${namespace}` : ''}.`);
  return selected;
}
