import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { errorsIn, programOf } from '../surface/compiler.js';
import { entryPoints } from '../surface/surface.js';
import { docCommentOf } from './doc-comment.js';
import { partsOf, type Entry } from './entries.js';

/** The code of one `@example`, with the name of what it illustrates. */
export interface Example {
  readonly name: string;
  readonly code: string;
}

/** The examples in the comments. Each has to hold TypeScript in a fenced block. */
export function examplesOf(entries: Iterable<Entry>): Example[] {
  return partsOf(entries).flatMap(({ name, node }) =>
    (docCommentOf(node)?.tags ?? [])
      .filter((tag) => tag.name === 'example')
      .flatMap(({ text }) => {
        const blocks = [...text.matchAll(/^```ts\n([^]*?)^```/gm)];
        if (blocks.length === 0) throw new Error(`The example of ${name} has no block of TypeScript`);
        return blocks.map(([, code]) => ({ name, code: code! }));
      }),
  );
}

/**
 * Where an example is compiled. One that starts with a path in a comment lies beside that file, and any other in
 * `generated/`. The example operator has no state and no external dependent, so those examples use the frozen project.
 */
function folderOf({ code }: Example): string {
  const folder = dirname(/^\/\/ (generated\/\S+\.ts)\n/.exec(code)?.[1] ?? 'generated/main.ts');
  const isFrozen = !existsSync(folder) && existsSync(resolve('test/release/project', folder));
  return resolve(isFrozen ? 'test/release/project' : '.', folder);
}

/** What the compiler finds wrong in some examples. Each is a module of its own, with `example-scope.d.ts` in scope. */
export function errorsInExamples(examples: readonly Example[]): string[] {
  const scope = resolve('test/release/reference/example-scope.d.ts');
  const paths = examples.map((example, i) => resolve(folderOf(example), `example-${i}.ts`));
  const files = Object.fromEntries(examples.map(({ code }, i) => [paths[i]!, code]));
  const program = programOf([scope, ...paths], files, entryPoints());
  const names = ['example-scope.d.ts', ...examples.map(({ name }) => name)];
  return [scope, ...paths].flatMap((path, i) =>
    errorsIn(program, path).map(({ line, message }) => `${names[i]}, line ${line}: ${message}`),
  );
}
