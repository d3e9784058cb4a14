import { digest } from '../../kube/json.js';
import { normalForm, parseSelector, type Requirement } from '../../kube/selector.js';

/** The Leases that make a replica the leader. */
export interface LeaseNames {
  /** The one by which logs and metrics know it. */
  readonly own: string;
  /** Those that it has to hold. The first is the same for all who compete. */
  readonly required: readonly string[];
  /** Those that it has to hold if they exist. */
  readonly possible: readonly string[];
}

/** Each costs a request when a replica becomes the leader. */
const mostSpellings = 200;

function orders<T>(items: readonly T[]): (readonly T[])[] {
  if (items.length < 2 || items.length > 3) return [items];
  return items.flatMap((first, i) => orders(items.toSpliced(i, 1)).map((rest) => [first, ...rest]));
}

/** The ways to write a clause. The first is the canonical one, and the second has `==` for `=`. */
function clauseSpellings({ key, operator, values = [] }: Requirement): string[] {
  if (!operator.endsWith('In')) return [operator === 'Exists' ? key : `!${key}`];
  const [word, signs] = operator === 'In' ? ['in', ['=', '==', ' = ', ' == ']] : ['notin', ['!=', '!=', ' != ']];
  const sets = orders(values).flatMap((order) => [order.join(','), order.join(', ')]);
  const lists = [' ', ''].flatMap((gap) => [...new Set(sets)].map((set) => `${key} ${word}${gap}(${set})`));
  return values.length === 1 ? [...signs.map((sign) => key + sign + values[0]), ...lists] : [lists[0]!, ...lists];
}

/** The usual ways to write a selector: first with one style throughout, then with mixed ones. */
function spellings(clauses: readonly string[][]): string[] {
  const styles = Math.max(...clauses.map(({ length }) => length));
  const uniform = Array.from({ length: styles }, (_, style) => clauses.map((each) => each[style] ?? each[0]!));
  const mixed = clauses.reduce<string[][]>(
    (starts, each) => each.flatMap((text) => starts.map((start) => [...start, text])).slice(0, mostSpellings),
    [[]],
  );
  const texts = [...uniform, ...mixed].flatMap(orders).flatMap((order) => [order.join(','), order.join(', ')]);
  return [...new Set(texts)].slice(0, mostSpellings);
}

/**
 * Names an operator's Leases. A shard's is named by a hash of its selector in canonical form, so equivalent selectors
 * have one leader. Release 0.1.0 hashes the text as it was typed, and a hash cannot be read back. So that no replica of
 * it leads at the same time, the leader also holds the Leases of its own text and of the other usual spellings.
 */
export function leaseNames(operator: string, shardSelector: string | undefined, chosen?: string): LeaseNames {
  const nameOf = (text: string | undefined): string => (text ? `${operator}-${digest(text, 8)}` : operator);
  const own = chosen ?? nameOf(shardSelector);
  if (chosen !== undefined) return { own, required: [own], possible: [] };
  const clauses = normalForm(parseSelector(shardSelector)).map(clauseSpellings);
  const inStyle = (style: number): string => nameOf(clauses.map((each) => each[style] ?? each[0]).join(','));
  const required = [...new Set([inStyle(0), inStyle(1), own])];
  return { own, required, possible: clauses.length > 0 ? spellings(clauses).map(nameOf) : [] };
}
