import { field } from './json.js';
import type { AnyObject, Immutable } from './object.js';

/** Selects objects by their labels. An object has to meet every clause, so an empty selector selects all. */
export interface LabelSelector {
  /** Labels that an object must have, with exactly these values. */
  matchLabels?: Record<string, string>;
  /** Further clauses. `operator` is `In` or `NotIn`, with `values`, or else `Exists` or `DoesNotExist`. */
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** One clause of a label selector. */
export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

type Labels = Readonly<Record<string, string>> | undefined;

const key = String.raw`((?:[a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-\w.]*)`;
const value = String.raw`(?:[A-Za-z0-9][-\w.]*)?`;
const existence = new RegExp(String.raw`^(!?)\s*${key}$`);
const equality = new RegExp(String.raw`^${key}\s*(!=|==?)\s*(${value})$`);
const membership = new RegExp(String.raw`^${key}\s+(in|notin)\s*\(([-\w.,\s]*)\)$`);

/** Reads a label selector in kubectl's syntax, such as `tier=web,env in (a,b),!legacy`. */
export function parseSelector(text = ''): Requirement[] {
  if (text.trim() === '') return [];
  return text.split(/,(?![^(]*\))/).map((part) => {
    const clause = part.trim();
    const exists = existence.exec(clause);
    if (exists) return { key: exists[2]!, operator: exists[1] ? 'DoesNotExist' : 'Exists' };
    const [, name, operator, values] = equality.exec(clause) ?? membership.exec(clause) ?? [];
    if (name === undefined || values === undefined) {
      throw new Error(`"${text}" is not a label selector: write clauses such as tier=web, env in (a,b) or !legacy`);
    }
    const negated = operator === '!=' || operator === 'notin';
    return { key: name, operator: negated ? 'NotIn' : 'In', values: values.split(',').map((each) => each.trim()) };
  });
}

/** The clauses of a structured selector. */
export function requirementsOf(selector: Immutable<LabelSelector>): Requirement[] {
  for (const { key, operator, values } of selector.matchExpressions ?? []) {
    if (!Array.isArray(values ?? [])) throw new Error(`The values of the selector's "${key}" must be a list`);
    if (!['In', 'NotIn', 'Exists', 'DoesNotExist'].includes(operator)) {
      throw new Error(`"${operator}" is not a selector operator: use In, NotIn, Exists or DoesNotExist`);
    }
  }
  const equal = Object.entries(selector.matchLabels ?? {});
  return [...equal.map(([key, x]) => ({ key, operator: 'In', values: [x] })), ...(selector.matchExpressions ?? [])];
}

/** Whether labels meet every clause. */
export function matchesLabels(requirements: readonly Requirement[], labels: Labels): boolean {
  return requirements.every(({ key, operator, values }) => {
    const actual = field(labels, key) as string | undefined;
    const holds = actual !== undefined && (operator.endsWith('In') ? !!values?.includes(actual) : true);
    return holds === (operator === 'In' || operator === 'Exists');
  });
}

/** The fewest clauses that mean the same, in order of their keys. Equivalent selectors have the same ones. */
export function normalForm(requirements: readonly Requirement[]): Requirement[] {
  return [...new Set(requirements.map(({ key }) => key))].sort().flatMap((key): Requirement[] => {
    const clauses = requirements.filter((each) => each.key === key);
    const has = (operator: string): boolean => clauses.some((each) => each.operator === operator);
    const admits = (value?: string): boolean => matchesLabels(clauses, value === undefined ? {} : { [key]: value });
    const named = [...new Set(clauses.flatMap(({ values = [] }) => values))].sort();
    if (has('DoesNotExist') && admits(undefined)) return [{ key, operator: 'DoesNotExist' }];
    if (has('In') || has('DoesNotExist')) return [{ key, operator: 'In', values: named.filter(admits) }];
    return [
      ...(has('Exists') ? [{ key, operator: 'Exists' }] : []),
      ...(has('NotIn') ? [{ key, operator: 'NotIn', values: named }] : []),
    ];
  });
}

/** Joins selectors, so that an object has to match all of them. */
export function allOf(...selectors: (string | undefined)[]): string | undefined {
  return selectors.filter(Boolean).join(',') || undefined;
}

/**
 * The selectable fields of built-in kinds that are not simply read at their path: where to look, in order, and what
 * the field is when it is left out. Any other field that is unset, as in every custom resource, is the empty string.
 */
const builtInFields: ReadonlyMap<string, { paths?: string[]; unset?: string }> = new Map([
  ['batch/v1 Job status.successful', { paths: ['status.succeeded'], unset: '0' }],
  ['v1 Event source', { paths: ['source.component', 'reportingComponent'] }],
  ['v1 Node spec.unschedulable', { unset: 'false' }],
  ['v1 Pod spec.host', { paths: ['spec.nodeName'] }],
  ['v1 Pod spec.hostNetwork', { unset: 'false' }],
  ['v1 Pod status.podIPs', { paths: [] }],
  ['v1 ReplicationController status.replicas', { unset: '0' }],
]);

/** The text by which the server selects on one field of an object. */
function selectableValue(object: AnyObject, name: string): string {
  const { paths = [name], unset = '' } = builtInFields.get(`${object.apiVersion} ${object.kind} ${name}`) ?? {};
  const values = paths.map((path) => path.split('.').reduce<unknown>(field, object) as string | number | undefined);
  return values.map((each) => String(each ?? '')).find(Boolean) ?? unset;
}

/** Compiles a field selector, such as `status.phase!=Failed`, to the test that the API server applies. */
export function fieldMatcher(text = ''): (object: AnyObject) => boolean {
  const clauses = (text.match(/(?:\\.|[^,])+/g) ?? []).map((clause) => {
    const [, path, operator, wanted] = /^\s*([-\w.]+)(!=|==?)(.*)$/.exec(clause) ?? [];
    if (path === undefined || wanted === undefined) {
      throw new Error(`"${text}" is not a field selector: write clauses such as status.phase!=Failed`);
    }
    return { path, equal: operator !== '!=', wanted: wanted.replace(/\\(.)/g, '$1') };
  });
  return (object) => clauses.every(({ path, equal, wanted }) => (selectableValue(object, path) === wanted) === equal);
}
