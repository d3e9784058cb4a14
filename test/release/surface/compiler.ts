import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

const options: ts.CompilerOptions = {
  strict: true,
  noUncheckedIndexedAccess: true,
  verbatimModuleSyntax: true,
  noEmit: true,
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  lib: ['lib.es2023.d.ts'],
  types: ['node'],
};

// Most of a program is Node's and client-node's declarations, so all programs in a process share them.
const parsed = new Map<string, ts.SourceFile | undefined>();
const resolutions = ts.createModuleResolutionCache(resolve('.'), (path) => path, options);

/** Texts that the compiler takes for files, by absolute path. */
export type VirtualFiles = Readonly<Record<string, string>>;

/** Makes a program under the settings of a generated project. `modules` gives the file that a package name leads to. */
export function programOf(
  roots: readonly string[],
  virtual: VirtualFiles = {},
  modules: Readonly<Record<string, string>> = {},
): ts.Program {
  const disk = ts.createCompilerHost(options, true);
  const folders = new Set(Object.keys(virtual).map(dirname));
  const host: ts.CompilerHost = {
    ...disk,
    fileExists: (path) => path in virtual || disk.fileExists(path),
    directoryExists: (path) => folders.has(path) || ts.sys.directoryExists(path),
    getSourceFile(path, version) {
      if (path in virtual) return ts.createSourceFile(path, virtual[path]!, version, true);
      if (!parsed.has(path)) parsed.set(path, disk.getSourceFile(path, version));
      return parsed.get(path);
    },
    resolveModuleNameLiterals: (literals, from, _project, _options, file) =>
      literals.map((literal) => {
        const resolvedFileName = modules[literal.text];
        if (resolvedFileName) return { resolvedModule: { resolvedFileName, extension: ts.Extension.Dts } };
        const mode = ts.getModeForUsageLocation(file, literal, options);
        const cache = from in virtual ? undefined : resolutions;
        return ts.resolveModuleName(literal.text, from, options, host, cache, undefined, mode);
      }),
  };
  return ts.createProgram(roots, options, host);
}

/** One complaint of the compiler. */
export interface CompileError {
  readonly line: number;
  readonly message: string;
}

/** The errors in one file. The rest of the program is checked only as far as that file needs. */
export function errorsIn(program: ts.Program, path: string): CompileError[] {
  const file = program.getSourceFile(path);
  if (!file) throw new Error(`${relative('.', path)} does not exist`);
  return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map((error) => ({
    line: file.getLineAndCharacterOfPosition(error.start ?? 0).line + 1,
    message: ts.flattenDiagnosticMessageText(error.messageText, ' '),
  }));
}
