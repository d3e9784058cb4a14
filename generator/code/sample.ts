import { Script } from 'node:vm';
import { field, type Fields } from '../../runtime/kube/json.js';
import { elementOf, propertyOf, type Schema } from '../input/crd.js';
import type { ResolvedKind } from '../project/project.js';
import { builtinSamples } from './builtin-samples.js';

const formats: Record<string, string> = {
  'date-time': '2025-01-01T00:00:00Z',
  date: '2025-01-01',
  duration: '1m',
  byte: 'c2FtcGxl',
  uri: 'https://example.com',
  hostname: 'example.com',
  email: 'sample@example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  cidr: '192.0.2.0/24',
  uuid: '00000000-0000-4000-8000-000000000000',
};

const guesses = [
  'sample',
  'example.com',
  '1m',
  '1',
  'https://example.com',
  'oci://example.com/sample',
  '/',
  'Sample',
  'SAMPLE',
  '1.0.0',
  'v1',
  '1Gi',
  '* * * * *',
];
const search = new Script('candidates.find((text) => new RegExp(pattern).test(text))');

/** How many more values a sample may get. A schema can require far more than anyone would read in a test. */
interface Allowance {
  values: number;
}

function text({ format = '', pattern, minLength = 0, maxLength = Infinity }: Schema, allowance: Allowance): string {
  const candidates = [...(Object.hasOwn(formats, format) ? [formats[format]!] : []), ...guesses].map((x) =>
    x.padEnd(Math.min(minLength, 1000), 'a').slice(0, maxLength),
  );
  try {
    // The server's patterns run in linear time. Here one could backtrack for ever, so it gets a deadline.
    return (
      (pattern && (search.runInNewContext({ candidates, pattern }, { timeout: 200 }) as string | undefined)) ||
      candidates[0]!
    );
  } catch (error) {
    if (field(error, 'code') === 'ERR_SCRIPT_EXECUTION_TIMEOUT') allowance.values -= 100;
    return candidates[0]!;
  }
}

function number({ type, minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf }: Schema): number {
  const step = type === 'integer' || minimum === undefined || maximum === undefined ? 1 : (maximum - minimum) / 2;
  const low = (minimum ?? -Infinity) + (exclusiveMinimum ? step : 0);
  const high = (maximum ?? Infinity) - (exclusiveMaximum ? step : 0);
  const value = Math.min(high, Math.max(low, 1));
  return multipleOf ? Math.ceil(value / multipleOf) * multipleOf : value;
}

function collectionDepth(schema: Schema): number {
  const element = elementOf(schema);
  return element ? 1 + collectionDepth(element) : 0;
}

/** A small value that fits a schema. `budget` caps the items of nested lists, whose `minItems` would multiply. */
function valueOf(schema: Schema, budget: number, allowance: Allowance): unknown {
  allowance.values--;
  const { type, minItems = 0, minProperties = 0 } = schema;
  const choice = schema.enum?.find((x) => x !== null && x !== '') ?? schema.enum?.[0];
  if (choice !== undefined) return choice;
  if (schema['x-kubernetes-int-or-string']) return 1;
  if (type === 'string') return text(schema, allowance);
  if (type === 'integer' || type === 'number') return number(schema);
  if (type === 'boolean') return false;
  // TypeScript gives up on a literal that nests about a hundred lists or maps.
  const element = collectionDepth(schema) > 32 ? undefined : elementOf(schema);
  const length = Math.min(Math.max(minItems, 1), schema.maxItems ?? Infinity, budget);
  if (type === 'array')
    return Array.from({ length: element ? length : 0 }, () =>
      valueOf(element!, Math.max(1, Math.floor(budget / length)), allowance),
    );
  if (element) return minProperties > 0 ? { sample: valueOf(element, budget, allowance) } : {};
  const keys = new Set([...(schema.required ?? []), ...((schema.oneOf ?? schema.anyOf)?.[0]?.required ?? [])]);
  for (const key of Object.keys(schema.properties ?? {})) if (keys.size < minProperties) keys.add(key);
  const entries = [...keys].flatMap((key) => {
    const child = propertyOf(schema, key);
    return child && child.default === undefined && allowance.values > 0
      ? [[key, valueOf(child, budget, allowance)] as const]
      : [];
  });
  const embedded = schema['x-kubernetes-embedded-resource'] && {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'sample' },
  };
  return { ...Object.fromEntries(entries), ...embedded };
}

/** The least that an object of a kind needs beside its metadata. CEL rules and unusual patterns are not met. */
export function sampleOf({ kind, version }: ResolvedKind): Fields {
  if (!version) return builtinSamples[kind] ?? {};
  const skipped = ['apiVersion', 'kind', 'metadata', 'status'];
  const required = [...(version.schema.required ?? []), 'spec'].filter((key) => !skipped.includes(key));
  return valueOf({ type: 'object', properties: version.schema.properties, required }, 20, { values: 1000 }) as Fields;
}
