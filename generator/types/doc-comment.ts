import type { Schema } from '../input/crd.js';

const constraints = [
  'format',
  'minimum',
  'maximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'pattern',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
] as const;

/** Text that stays inside a comment, and in which no line reads as a tag or a compiler directive. */
function commentText(text: string): string {
  return text
    .split(/\r\n|[\n\r\u2028\u2029]/)
    .map((line) => line.trimEnd())
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .replace(/(^|\s)@/g, '$1\\@')
    .replaceAll('*/', '*\\/')
    .replace(/^(\s*)\*(?=\s|$)/gm, '$1-')
    .replace(/^\*/gm, '\\*')
    .trim();
}

function code(value: unknown): string {
  const text = (typeof value === 'string' ? value : JSON.stringify(value)).replace(/\s+/g, ' ');
  return text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``;
}

/** A schema's description, constraints, default and deprecation as the body of a TSDoc comment. */
export function docOf(schema: Schema, deprecation?: string): string {
  const exclusive = (key: string): boolean | undefined =>
    (key === 'minimum' && schema.exclusiveMinimum) || (key === 'maximum' && schema.exclusiveMaximum);
  const limits = constraints
    .filter((key) => schema[key] !== undefined && !(key === 'format' && /^int\d+$/.test(schema.format!)))
    .map((key) => `${exclusive(key) ? 'exclusive ' : ''}${key} ${code(schema[key])}`);
  const rules = (schema['x-kubernetes-validations'] ?? []).map(({ rule, message }) => code(message ?? rule ?? ''));
  const all = [...limits, ...rules.map((rule) => `rule ${rule}`)];
  const description = schema.description ?? '';
  const deprecated =
    deprecation !== undefined ||
    /(^|\n|\. +)(Deprecated|DEPRECATED)\b|\b(This (field|property) is|property has been) deprecated/.test(description);
  return [
    commentText(description),
    all.length > 0 ? commentText(`Constraints: ${all.join(', ')}.`) : '',
    schema.default === undefined ? '' : `@defaultValue ${commentText(code(JSON.stringify(schema.default)))}`,
    deprecated ? `@deprecated ${commentText(deprecation ?? '')}`.trim() : '',
  ]
    .filter(Boolean)
    .join('\n');
}
