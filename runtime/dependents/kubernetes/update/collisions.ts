import type { Surplus } from './surplus.js';

/** Says whether the server takes an object from which these parts are removed. */
export type Accepts = (removed: readonly Surplus[]) => Promise<boolean>;

/** How many levels lie between a field that the server named and the nearest place that also holds this part. */
function distance({ keys }: Surplus, named: string): number {
  const names = named.split(/[.[\]]+/).filter(Boolean);
  const parted = names.findIndex((name, i) => name !== String(keys[i]));
  return parted < 0 ? 0 : names.length - parted;
}

/** Narrows down, by halves, parts whose removal together with `given` is known to be accepted. */
async function narrow(
  accepts: Accepts,
  given: readonly Surplus[],
  parts: readonly Surplus[],
): Promise<readonly Surplus[]> {
  if (parts.length <= 1) return parts;
  const [first, second] = [parts.slice(0, parts.length >> 1), parts.slice(parts.length >> 1)];
  for (const half of [first, second]) if (await accepts([...given, ...half])) return narrow(accepts, given, half);
  const ofSecond = await narrow(accepts, [...given, ...first], second);
  return [...(await narrow(accepts, [...given, ...ofSecond], first)), ...ofSecond];
}

/**
 * The parts that collide with what is desired, such as the `emptyDir` that someone put in place of our `configMap`.
 * It removes more and more around the fields that the server complained of, and then puts back all that it can.
 * Where either of two would do, the earlier goes. There is no answer if no removal helps.
 */
export async function findCollisions(
  parts: readonly Surplus[],
  named: readonly string[],
  accepts: Accepts,
): Promise<readonly Surplus[] | undefined> {
  const distances = parts.map((part) => Math.min(...named.map((field) => distance(part, field))));
  for (const reach of [...new Set(distances)].sort((a, b) => a - b)) {
    const near = parts.filter((_, i) => distances[i]! <= reach);
    if (await accepts(near)) return narrow(accepts, [], near);
  }
  return undefined;
}
