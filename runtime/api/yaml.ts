import { FAILSAFE_SCHEMA, loadAll, Type, type LoadOptions } from 'js-yaml';

function scalar(tag: string, pattern: RegExp, construct: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${tag}`, {
    kind: 'scalar',
    resolve: (text: string | null) => pattern.test(text ?? ''),
    construct: (text: string | null) => construct(text ?? ''),
  });
}

function integer(text: string): number {
  const digits = text.replace(/^[-+]|_/g, '');
  return (text.startsWith('-') ? -1 : 1) * (/^0[0-7]+$/.test(digits) ? parseInt(digits, 8) : Number(digits));
}

/** YAML 1.1 as Go reads it: `yes` is true, `0644` is octal, and dates and `12:30` are strings. */
const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', /^(|~|null|Null|NULL)$/, () => null),
    scalar('bool', /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE|n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/, (text) =>
      /^(y|on|t)/i.test(text),
    ),
    scalar('int', /^[-+]?(0[xX][\da-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+|\d[\d_]*)$/, integer),
    scalar('float', /^[-+]?(\.\d[\d_]*|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/, (text) =>
      Number(text.replaceAll('_', '')),
    ),
    scalar('merge', /^<<$/, (text) => text),
  ],
});

/** Reads the documents of a YAML or JSON text as kubectl does. An empty document is `null`. */
export function parseManifests(text: string, options?: LoadOptions): unknown[] {
  // `json` lets a repeated key win over an earlier one.
  return loadAll(text, undefined, { schema, json: true, ...options });
}

/** The objects in a document: itself, or the items of a list. */
export function itemsOf(document: unknown): unknown[] {
  const { kind, items } = (document ?? {}) as { kind?: unknown; items?: unknown };
  if (typeof kind === 'string' && kind.endsWith('List') && Array.isArray(items)) return items.flatMap(itemsOf);
  return document === null || document === undefined ? [] : [document];
}
