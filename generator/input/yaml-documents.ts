import { YAMLException, type LoadOptions } from 'js-yaml';
import type { Fields } from '../../runtime/kube/json.js';
import { parseManifests } from '../../runtime/kube/yaml.js';
import { UserError } from './problems.js';
import { hiddenSpaceAdvice } from './text-file.js';

/** The deepest real CRD nests about 40 levels, and the largest has about 50,000 values. */
export const limits = {
  megabytes: 32,
  depth: 200,
  entries: 200_000,
  values: 2_000_000,
  characters: 64 * 2 ** 20,
} as const;

/** The documents of a file, and the line on which each of their objects starts. */
export interface Documents {
  readonly documents: readonly unknown[];
  readonly lineOf: (value: unknown) => number | undefined;
}

interface ExpandedSize {
  values: number;
  characters: number;
  depth: number;
}

/** The size of a value with its aliases expanded. Each shared part is measured once, so a bomb costs nothing. */
function measure(value: unknown, known: Map<object, ExpandedSize>, level: number): ExpandedSize {
  if (typeof value !== 'object' || value === null)
    return { values: 1, characters: typeof value === 'string' ? value.length : 0, depth: 0 };
  let size = known.get(value);
  if (size) return size;
  known.set(value, { values: 1, characters: 0, depth: Infinity });
  if (level > limits.depth) return known.get(value)!;
  size = { values: 1, characters: 0, depth: 1 };
  for (const key of Object.keys(value)) {
    const { values, characters, depth } = measure((value as Fields)[key], known, level + 1);
    size.values += values;
    size.characters += characters + key.length;
    size.depth = Math.max(size.depth, depth + 1);
  }
  known.set(value, size);
  return size;
}

function refuseTemplate(text: string, file: string, line: number): never | undefined {
  const lines = text.split('\n');
  const action = /^\s*(- |[\w./"-]+: +)?\{\{/;
  const index =
    [line - 1, line - 2].find((i) => action.test(lines[i] ?? '')) ??
    lines.findIndex((x) =>
      /^\s*(- |[\w./"-]+: +)?\{\{-?\s*(if|include|with|range|template|define|toYaml|[.$/])/.test(x),
    );
  if (index < 0) return undefined;
  const message =
    'is an unrendered Helm template. Render it first: helm template CHART --include-crds > crds/chart.yaml';
  throw new UserError([{ file, line: index + 1, message }]);
}

/** Parses a file as kubectl would, within the limits. */
export function parseDocuments(text: string, file: string): Documents {
  const lines = new Map<object, number>();
  const open: { line: number; children: number }[] = [];
  const refuse = (message: string, line?: number): UserError => new UserError([{ file, line, message }]);
  const tooDeep = `nests deeper than the limit of ${limits.depth} levels.`;
  const listener: LoadOptions['listener'] = (event, state) => {
    if (event === 'open') {
      const parent = open.at(-1);
      // A key and its value count as two.
      if (parent && ++parent.children > limits.entries * 2)
        throw refuse(
          `has a map or list of more than ${limits.entries} entries, which is too much for an API server.`,
          parent.line,
        );
      if (open.push({ line: state.line + 1, children: 0 }) > limits.depth * 2) throw refuse(tooDeep, state.line + 1);
      return;
    }
    const { line } = open.pop()!;
    const result = state.result as object | null;
    if (typeof result !== 'object' || result === null) return;
    if (!lines.has(result)) lines.set(result, line);
    // `key: {{ value }}` is valid YAML: a map whose key is a map.
    if (Object.hasOwn(result, '[object Object]')) refuseTemplate(text, file, state.line + 1);
  };
  let documents: unknown[];
  try {
    // Files that were joined keep their byte order marks.
    documents = parseManifests(text.replace(/(?<=^|\n)\uFEFF/g, ''), { listener, maxDepth: Infinity } as LoadOptions);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = error.mark && error.mark.line + 1;
    refuseTemplate(text, file, line);
    throw refuse(
      `is not valid YAML: ${error.reason}.${text.includes('\0') ? ' Save it as UTF-8.' : (hiddenSpaceAdvice(text) ?? ' Fix it and run again.')}`,
      line,
    );
  }
  const { values, characters, depth } = measure(documents, new Map(), 0);
  if (depth > limits.depth) throw refuse(tooDeep);
  if (values > limits.values || characters > limits.characters) {
    throw refuse(`expands to more than the limit of ${limits.values} values or 64 MB. Split it, or use fewer aliases.`);
  }
  return { documents, lineOf: (value) => (typeof value === 'object' && value !== null ? lines.get(value) : undefined) };
}
