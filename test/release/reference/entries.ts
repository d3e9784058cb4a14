import ts from 'typescript';
import { identifiersIn, type Declared, type Surface } from '../surface/surface.js';
import { docCommentOf } from './doc-comment.js';

/** One member of an interface or class. */
export interface Member {
  readonly name: string;
  readonly node: ts.Declaration;
}

/** What the reference says of one name. */
export interface Entry {
  readonly declared: Declared;
  /** What it extends, of the types that have an entry of their own. */
  readonly bases: readonly ts.ExpressionWithTypeArguments[];
  /** Its own members, and those of bases that users cannot import. */
  readonly members: readonly Member[];
  /** The other names that its signatures use. */
  readonly mentions: readonly Declared[];
}

function memberOf(node: ts.Declaration): Member[] {
  const name = ts.getNameOfDeclaration(node);
  if (name && (ts.isPrivateIdentifier(name) || ts.isComputedPropertyName(name))) return [];
  if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private) return [];
  if (ts.isConstructorDeclaration(node)) return [{ name: 'constructor', node }];
  return [{ name: name?.getText() ?? (ts.isIndexSignatureDeclaration(node) ? '[field]' : 'call'), node }];
}

function isHidden({ statements }: Declared): boolean {
  return statements.some((statement) => docCommentOf(statement)?.hidden);
}

function entryOf(surface: Surface, declared: Declared): Entry {
  const shape = declared.statements.find((each) => ts.isInterfaceDeclaration(each) || ts.isClassDeclaration(each));
  const heritage = shape?.heritageClauses?.flatMap(({ types }) => types) ?? [];
  const inlined = heritage.filter(({ expression }) => {
    const base = surface.resolve(expression);
    return base && !surface.exportOf(base) && !base.statements.some(ts.isTypeAliasDeclaration);
  });
  const bases = heritage.filter((each) => !inlined.includes(each));
  const own = [...(shape?.members ?? [])].flatMap(memberOf);
  const inherited = inlined
    .flatMap((base) => surface.checker.getTypeAtLocation(base).getProperties())
    .flatMap(({ declarations = [] }) => declarations.flatMap(memberOf))
    .filter(({ name }) => !own.some((each) => each.name === name));
  const members = [...own, ...inherited];
  const shown = shape
    ? [...(shape.typeParameters ?? []), ...bases, ...members.map((x) => x.node)]
    : declared.statements;
  const mentions = new Set(shown.flatMap(identifiersIn).flatMap((identifier) => surface.resolve(identifier) ?? []));
  return { declared, bases, members, mentions: [...mentions].filter((each) => each !== declared && !isHidden(each)) };
}

/** An entry for each export, and for each type that users meet in a signature although they cannot import it. */
export function entriesOf(surface: Surface): Map<Declared, Entry> {
  const entries = new Map<Declared, Entry>();
  const queue = new Set(surface.exports.map(({ declared }) => declared));
  for (const declared of queue) {
    const entry = entryOf(surface, declared);
    entries.set(declared, entry);
    for (const mention of entry.mentions) queue.add(mention);
  }
  return entries;
}

/** Each declaration and member that the reference shows, with a name such as `Client.list`. */
export function partsOf(entries: Iterable<Entry>): { name: string; node: ts.Node }[] {
  return [...entries].flatMap(({ declared: { name, statements }, members }) => [
    ...statements.map((node) => ({ name, node })),
    ...members.map((member) => ({ name: `${name}.${member.name}`, node: member.node })),
  ]);
}

/** The names of the declarations and members that have no comment, or one that has only tags. */
export function uncommented(entries: Iterable<Entry>): string[] {
  return partsOf(entries).flatMap(({ name, node }) => (docCommentOf(node)?.text ? [] : name));
}
