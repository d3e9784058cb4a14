import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';

/**
 * Text that some YAML reader takes for a null, a boolean, a number or a time unless it is quoted. kubectl, kustomize
 * and editors each have rules of their own, so this is wider than any of them.
 */
export const ambiguousScalar =
  /^(~|=|null|y|yes|on|true|n|no|off|false|[-+]?[._]*(\d[\w.:+-]*|inf|nan|e[-+]?\d+)?|\d{4}-\d.*)$/i;

// js-yaml quotes each string that a type of its schema would claim. Between brackets, Go ends a plain string at a `?`.
const schema = DEFAULT_SCHEMA.extend({
  implicit: [
    new Type('!ambiguous', {
      kind: 'scalar',
      resolve: (text: string) => ambiguousScalar.test(text) || text.includes('?'),
    }),
  ],
});

/**
 * A JSON value as YAML that means the same in versions 1.1 and 1.2. From `flowLevel` on it is written in brackets. The
 * default lies below any real CRD, and keeps indentation from multiplying the size of a deeper one.
 */
export function yamlText(value: unknown, flowLevel = 48): string {
  return dump(value, { schema, lineWidth: -1, noRefs: true, flowLevel });
}
