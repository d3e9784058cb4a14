import type { JSDocStructure, OptionalKind, StatementStructures } from 'ts-morph';
import { kebabCase } from '../../runtime/api/names.js';
import type { ResolvedKind } from '../project/project.js';
import { pascalCase, propertyName, quote } from '../source-text.js';
import { docOf } from '../types/doc-comment.js';
import { Shapes } from '../types/shapes.js';
import { declare, type Declaration } from '../types/type-names.js';
import type { TypePrinter } from '../types/type-text.js';
import { formatCode, printWidth } from './format.js';
import { morph, type Modules } from './modules.js';
import type { OutputFile } from './output-file.js';

const { StructureKind, VariableDeclarationKind } = morph;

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

/** Comments are most of the text, and ts-morph writes and parses by the character. So it gets a number for each. */
class Comments {
  readonly #texts: string[] = [];

  docs(text: string): OptionalKind<JSDocStructure>[] {
    return text ? [{ description: String(this.#texts.push(text) - 1) }] : [];
  }

  fillIn(module: string): string {
    return module.replace(/^( *)\/\*\* (\d+) \*\/$/gm, (_, indent: string, number: string) => {
      const lines = this.#texts[Number(number)]!.split('\n');
      if (lines.length === 1) return `${indent}/** ${lines[0]} */`;
      return ['/**', ...lines.map((line) => ` *${line && ` ${line}`}`), ' */'].map((line) => indent + line).join('\n');
    });
  }
}

function statementOf(
  declaration: Declaration,
  doc: string,
  shapes: Shapes,
  printer: TypePrinter,
  comments: Comments,
): StatementStructures {
  const { name, aliasOf, children } = declaration;
  if (aliasOf)
    return {
      kind: StructureKind.TypeAlias,
      isExported: true,
      name,
      type: aliasOf,
      leadingTrivia: (w) => w.blankLineIfLastNot(),
    };
  const { members, open } = shapes.get(declaration.shape);
  const defaulted = members.filter((member) => member.defaulted).map(({ key }) => quote(key));
  return {
    kind: StructureKind.Interface,
    isExported: true,
    name,
    docs: comments.docs(doc),
    extends: defaulted.length > 0 ? [`codegen.Defaulted<${defaulted.join(' | ')}>`] : [],
    properties: members.map(({ key, required, facts, type }) => ({
      name: propertyName(key),
      hasQuestionToken: !required,
      // An object that leaves out a field such as `constructor` inherits one, in TypeScript's eyes and at run time.
      type:
        printer.print(type, children.get(key)) +
        (!required && inherited.includes(key) ? ` | object[${quote(key)}]` : ''),
      docs: comments.docs(docOf(facts)),
    })),
    indexSignatures: open ? [{ keyName: 'key', returnType: 'unknown' }] : [],
  };
}

/** The text is in Prettier's style but for lines that are too long. Formatting only those saves most of the run. */
async function wrapLongLines(text: string): Promise<string> {
  const lines = text.split('\n').map(async (line) => {
    if (line.length <= printWidth || /^\s*\/?\*|^\/\//.test(line)) return line;
    if (line.startsWith('  '))
      return (await formatCode(`interface X {\n${line}\n}`)).split('\n').slice(1, -2).join('\n');
    if (!line.endsWith('{')) return (await formatCode(line)).trimEnd();
    const interfaceHead = line.startsWith('export interface');
    return (await formatCode(`${line}\n${interfaceHead ? 'x: 1;' : 'x: 1,'}\n}`)).split('\n').slice(0, -3).join('\n');
  });
  return (await Promise.all(lines)).join('\n');
}

/** The types and descriptor of one version of a CRD. */
export async function resourceModule(kind: ResolvedKind, modules: Modules, printer: TypePrinter): Promise<OutputFile> {
  const { schema, deprecation } = kind.version!;
  const name = pascalCase(kind.kind);
  const shapes = new Shapes();
  const comments = new Comments();
  const root = shapes.addRoot(schema, kind.apiVersion, kind.kind);
  const declarations = declare(shapes, root, name);
  const doc = docOf({ description: schema.description }, deprecation);
  const types = declarations.map((each, i) => statementOf(each, i === 0 ? doc : '', shapes, printer, comments));
  // Both names always exist, so that code which imports them survives a schema that gains or loses the field.
  const absent = ['spec', 'status'].flatMap((key): StatementStructures[] => {
    if (declarations[0]!.children.has(key)) return [];
    const { members, open } = shapes.get(root);
    const member = members.find((each) => each.key === key);
    const type = member ? printer.print(member.type, undefined) : open ? 'unknown' : 'undefined';
    return [
      {
        kind: StructureKind.TypeAlias,
        isExported: true,
        name: name + pascalCase(key),
        type,
        leadingTrivia: (w) => w.blankLineIfLastNot(),
      },
    ];
  });
  const { apiVersion, plural, namespaced, statusSubresource } = kind;
  const fields = Object.entries({
    apiVersion: quote(apiVersion),
    kind: quote(kind.kind),
    plural: quote(plural),
    namespaced,
    statusSubresource,
  });
  const imports = {
    crdsmith: 'crdsmith',
    ...(declarations.some(({ shape }) => shapes.get(shape).members.some((x) => x.defaulted)) && {
      codegen: 'crdsmith/codegen',
    }),
  };
  const text = modules.build([
    ...Object.entries(imports).map(([namespaceImport, moduleSpecifier]): StatementStructures => ({
      kind: StructureKind.ImportDeclaration,
      isTypeOnly: true,
      namespaceImport,
      moduleSpecifier,
    })),
    {
      kind: StructureKind.VariableStatement,
      leadingTrivia: (writer) => writer.blankLineIfLastNot(),
      docs: comments.docs(`Where \`${plural}\` are served. Pass it to the client.`),
      isExported: true,
      declarationKind: VariableDeclarationKind.Const,
      declarations: [{ name, type: `crdsmith.Kind<${name}>`, initializer: '{}' }],
    },
    ...types,
    ...absent,
  ]);
  // ts-morph would indent an initializer of several lines twice.
  const descriptor = fields.map(([key, value]) => `  ${key}: ${value},\n`).join('');
  return {
    path: `${resourcePath(kind)}.ts`,
    text: comments.fillIn(await wrapLongLines(text.replace('> = {};', () => `> = {\n${descriptor}};`))),
  };
}
