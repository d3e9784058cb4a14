import { readFileSync } from 'node:fs';
import { join, posix, resolve, sep } from 'node:path';
import ts from 'typescript';
import { programOf } from './compiler.js';

/** One of the package's own top-level names. A built-in kind has two statements: a type and a constant. */
export interface Declared {
  readonly name: string;
  readonly statements: readonly ts.Statement[];
}

/** A name that users can import. */
export interface Export {
  /** What they import it from, such as `crdsmith/testing`. */
  readonly entry: string;
  readonly name: string;
  /** False for a type, and for a class that is exported with `export type`. */
  readonly isValue: boolean;
  readonly declared: Declared;
}

/** The declarations file of each entry point, by the name that users import. */
export function entryPoints(root = '.'): Record<string, string> {
  const { name, exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as {
    name: string;
    exports: Record<string, string>;
  };
  const modules = Object.entries(exports).filter(([, path]) => path.endsWith('.js'));
  return Object.fromEntries(
    modules.map(([subpath, path]) => [posix.join(name, subpath), resolve(root, path.replace(/\.js$/, '.d.ts'))]),
  );
}

/** The identifiers in a piece of syntax, in order. Those in comments do not count. */
export function identifiersIn(node: ts.Node): ts.Identifier[] {
  if (ts.isIdentifier(node)) return [node];
  const found: ts.Identifier[] = [];
  node.forEachChild((child) => void found.push(...identifiersIn(child)));
  return found;
}

/** What a compiled copy of the package shows its users: its exports, and every declaration that those mention. */
export class Surface {
  readonly checker: ts.TypeChecker;
  readonly exports: readonly Export[];
  readonly #folder: string;
  readonly #declared = new Map<ts.Symbol, Declared>();

  constructor(root = '.') {
    const entries = entryPoints(root);
    const program = programOf(Object.values(entries));
    this.#folder = resolve(root, 'lib') + sep;
    this.checker = program.getTypeChecker();
    this.exports = Object.entries(entries).flatMap(([entry, path]) => {
      const file = program.getSourceFile(path);
      if (!file) throw new Error(`${path} does not exist. Run \`npm run compile\`.`);
      const module = this.checker.getSymbolAtLocation(file)!;
      const values = this.checker.getTypeOfSymbol(module);
      return this.checker.getExportsOfModule(module).map((symbol) => {
        const declared = this.#declare(symbol);
        if (!declared) throw new Error(`${entry} exports ${symbol.name}, which the package does not declare`);
        return { entry, name: symbol.name, isValue: !!values.getProperty(symbol.name), declared };
      });
    });
  }

  /** The exports' declarations, and all that they lead to. */
  get declarations(): Declared[] {
    return [...this.#declared.values()];
  }

  /** The package's declaration that a name refers to, if it refers to one. */
  resolve(name: ts.Node): Declared | undefined {
    const symbol = this.checker.getSymbolAtLocation(name);
    return symbol && this.#declare(symbol);
  }

  /** How users import a declaration, if they can. */
  exportOf(declared: Declared): Export | undefined {
    return this.exports.find((each) => each.declared === declared);
  }

  #declare(alias: ts.Symbol): Declared | undefined {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(alias) : alias;
    const known = this.#declared.get(symbol);
    if (known) return known;
    const statements = (symbol.declarations ?? [])
      .map((node): ts.Node => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
      .filter(({ parent }) => parent && ts.isSourceFile(parent) && parent.fileName.startsWith(this.#folder));
    if (statements.length === 0) return undefined;
    const declared = { name: symbol.name, statements: statements as ts.Statement[] };
    this.#declared.set(symbol, declared);
    for (const identifier of statements.flatMap(identifiersIn)) this.resolve(identifier);
    return declared;
  }
}
