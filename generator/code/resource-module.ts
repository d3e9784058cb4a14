import { kebabCase } from '../../runtime/kube/names.js';
import type { ResolvedKind } from '../project/project.js';
import { generatedMark, type OutputFile } from '../text/output-file.js';
import { literal, pascalCase, propertyName, quote } from '../text/source-text.js';
import { docOf } from '../types/doc-comment.js';
import { Shapes } from '../types/shapes.js';
import { declare, type Declaration } from '../types/type-names.js';
import type { TypePrinter } from '../types/type-text.js';
import { formatCode, printWidth } from './format.js';

const inherited = [
  'constructor',
  'hasOwnProperty',
  'isPrototypeOf',
  'propertyIsEnumerable',
  'toLocaleString',
  'toString',
  'valueOf',
];

/** The path of a CRD version's module, relative to `generated/` and without its extension. */
export function resourcePath({ apiVersion, kind }: ResolvedKind): string {
  return `resources/${apiVersion}/${kebabCase(kind)}.gen`;
}

function comment(text: string, indent = ''): string[] {
  const lines = text.split('\n');
  if (lines.length === 1) return text ? [`${indent}/** ${text} */`] : [];
  return [`${indent}/**`, ...lines.map((line) => `${indent} *${line && ` ${line}`}`), `${indent} */`];
}

function alias(name: string, type: string): string[] {
  return [`export type ${name} = ${type};`];
}

function declarationLines(
  { name, shape, aliasOf, children }: Declaration,
  shapes: Shapes,
  printer: TypePrinter,
): string[] {
  if (aliasOf) return alias(name, aliasOf);
  const { members, open } = shapes.get(shape);
  const defaulted = members.filter((member) => member.defaulted).map(({ key }) => quote(key));
  const base = defaulted.length > 0 ? ` extends codegen.Defaulted<${defaulted.join(' | ')}>` : '';
  const properties = members.flatMap(({ key, required, facts, type }) => {
    // An object that leaves out a field such as `constructor` inherits one, in TypeScript's eyes and at run time.
    const fallback = !required && inherited.includes(key) ? ` | object[${quote(key)}]` : '';
    const line = `  ${propertyName(key)}${required ? '' : '?'}: ${printer.print(type, children.get(key))}${fallback};`;
    return [...comment(docOf(facts), '  '), line];
  });
  return [`export interface ${name}${base} {`, ...properties, ...(open ? ['  [key: string]: unknown;'] : []), '}'];
}

function descriptorLines({ apiVersion, kind, plural, namespaced, statusSubresource }: ResolvedKind): string[] {
  const fields = Object.entries({ apiVersion, kind, plural, namespaced, statusSubresource });
  return [
    ...comment(`Where \`${plural}\` are served. Pass it to the client.`),
    `export const ${pascalCase(kind)}: crdsmith.Kind<${pascalCase(kind)}> = {`,
    ...fields.map(([key, value]) => `  ${key}: ${literal(value)},`),
    '};',
  ];
}

/** Each line that is broken costs a run of Prettier. A real CRD has a few dozen. */
const wrapLimit = 1000;

/** Has Prettier break one line, of an interface or of the module. */
async function wrap(line: string): Promise<string> {
  if (line.startsWith('  ')) return (await formatCode(`interface X {\n${line}\n}`)).split('\n').slice(1, -2).join('\n');
  if (!line.endsWith('{')) return (await formatCode(line)).trimEnd();
  const member = line.startsWith('export interface') ? 'x: 1;' : 'x: 1,';
  return (await formatCode(`${line}\n${member}\n}`)).split('\n').slice(0, -3).join('\n');
}

/**
 * The types and descriptor of one version of a CRD. They are most of the output, so they are written as lines in
 * Prettier's style: to build them with ts-morph and to format them would each mean parsing them all again.
 */
export async function resourceModule(kind: ResolvedKind, printer: TypePrinter): Promise<OutputFile> {
  const { schema, deprecation } = kind.version!;
  const name = pascalCase(kind.kind);
  const shapes = new Shapes();
  const root = shapes.addRoot(schema, kind.apiVersion, kind.kind);
  const declarations = declare(shapes, root, name);
  const types = declarations.map((each) => declarationLines(each, shapes, printer));
  types[0] = [...comment(docOf({ description: schema.description }, deprecation)), ...types[0]!];
  // Both names always exist, so that code which imports them survives a schema that gains or loses the field.
  const missing = ['spec', 'status']
    .filter((key) => !declarations[0]!.children.has(key))
    .map((key) => {
      const { members, open } = shapes.get(root);
      const member = members.find((each) => each.key === key);
      return alias(
        name + pascalCase(key),
        member ? printer.print(member.type, undefined) : open ? 'unknown' : 'undefined',
      );
    });
  const hasDefaults = declarations.some(({ shape }) => shapes.get(shape).members.some((x) => x.defaulted));
  const head = [
    `// ${generatedMark}`,
    "import type * as crdsmith from 'crdsmith';",
    ...(hasDefaults ? ["import type * as codegen from 'crdsmith/codegen';"] : []),
  ];
  const lines = [head, descriptorLines(kind), ...types, ...missing].flatMap((block) => [...block, '']);
  const long = lines.flatMap((line, i) => (line.length > printWidth && !/^\s*\/?\*/.test(line) ? i : []));
  for (const i of long.slice(0, wrapLimit)) lines[i] = await wrap(lines[i]!);
  return { path: `${resourcePath(kind)}.ts`, text: lines.join('\n') };
}
