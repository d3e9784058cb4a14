import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type TypeScript from 'typescript';

/** The type errors in the operator's code as text, which is empty if there are none. Tests are not checked. */
export function typeErrors(root: string): string {
  const ts = createRequire(import.meta.url)('typescript') as typeof TypeScript;
  const path = join(root, 'tsconfig.json');
  const fallback = { compilerOptions: { strict: true, module: 'NodeNext', target: 'ES2023' } };
  const config: unknown = existsSync(path) ? ts.readConfigFile(path, (file) => ts.sys.readFile(file)).config : fallback;
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root, undefined, path);
  const overrides = { noEmit: true, skipLibCheck: true, incremental: false, composite: false, rootDir: undefined };
  const program = ts.createProgram([join(root, 'generated', 'main.ts')], { ...options, ...overrides });
  const host = {
    getCanonicalFileName: (file: string) => file,
    getCurrentDirectory: () => root,
    getNewLine: () => '\n',
  };
  const diagnostics = [...program.getSyntacticDiagnostics(), ...program.getSemanticDiagnostics()];
  return ts.formatDiagnostics(diagnostics, host).trimEnd();
}
