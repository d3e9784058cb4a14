import { inspect } from 'node:util';

/** What a number may be. */
export interface Range {
  readonly least: number;
  /** Whether `Infinity` may stand for "never" or "no limit". */
  readonly unbounded?: boolean;
}

/** An error that names a setting, unless its value is a number in range. Authors' code need not be type-checked. */
export function badNumber(name: string, value: unknown, { least, unbounded }: Range): Error | undefined {
  if (typeof value === 'number' && value >= least && (unbounded || value < Infinity)) return undefined;
  const expected = `${unbounded ? 'a' : 'a finite'} number of at least ${least}`;
  return new Error(`${name} is ${inspect(value, { depth: 0 })}. It must be ${expected}.`);
}

/** Throws unless the time between two polls is usable. */
export function checkInterval(name: string, value: unknown): void {
  const error = badNumber(name, value, { least: 0, unbounded: true });
  if (error) throw error;
}
