import { resolve } from 'node:path';
import ts from 'typescript';

const entries = {
  crdsmith: 'runtime/index',
  'crdsmith/kinds': 'runtime/kinds/index',
  'crdsmith/testing': 'testkit/index',
  'crdsmith/codegen': 'runtime/codegen',
};

/** What each entry point exports, and the declaration of every type that those reach. It reads the compiled package. */
export function apiReport(): string {
  const folder = resolve('lib');
  const paths = Object.values(entries).map((name) => `${folder}/${name}.d.ts`);
  const program = ts.createProgram(paths, { module: ts.ModuleKind.NodeNext, types: [] });
  const checker = program.getTypeChecker();
  const printer = ts.createPrinter({ removeComments: true });
  const declarations = new Map<ts.Node, string>();
  const reach = (alias: ts.Symbol | undefined): void => {
    const symbol = alias && alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    for (const node of symbol?.declarations ?? []) {
      const statement = ts.isVariableDeclaration(node) ? node.parent.parent : node;
      const file = node.getSourceFile();
      if (statement.parent !== file || !file.fileName.startsWith(folder) || declarations.has(statement)) continue;
      declarations.set(
        statement,
        `${symbol!.name}\0${printer.printNode(ts.EmitHint.Unspecified, statement, file).replace(/^(export )?(declare )?/, '')}`,
      );
      const visit = (child: ts.Node): void =>
        ts.isIdentifier(child) ? reach(checker.getSymbolAtLocation(child)) : ts.forEachChild(child, visit);
      visit(statement);
    }
  };
  const lists = Object.keys(entries).map((entry, i) => {
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(paths[i]!)!)!);
    exported.forEach(reach);
    return [`# ${entry}`, ...exported.map(({ name }) => name).sort()].join('\n');
  });
  return `${[...lists, ['# Declarations', ...[...declarations.values()].sort().map((text) => text.split('\0')[1])].join('\n')].join('\n\n')}\n`;
}
