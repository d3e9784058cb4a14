import { resolve } from 'node:path';
import ts from 'typescript';
import { errorsIn, programOf, type VirtualFiles } from '../surface/compiler.js';
import { Comparison } from './comparison.js';
import { fileOfEntry, mainFile, type Declarations } from './declarations.js';
import { samplesFor, withSamples } from './samples.js';
import { usesOf, type Use } from './uses.js';

/** One way to name a released export. It is compiled against each version, and the two results are compared. */
interface Probe {
  readonly name: string;
  /** Such as `api.Live<Sample>` or `typeof api.run`. */
  readonly type: string;
  readonly uses: readonly Use[];
}

function parse(text: string): readonly ts.Statement[] {
  return ts.createSourceFile('any.d.ts', text, ts.ScriptTarget.Latest, true).statements;
}

/** Each combination of samples for some type parameters, and also with those left out that have a default. */
function argumentListsFor(parameters: readonly ts.TypeParameterDeclaration[] = []): string[] {
  const lists = [parameters, parameters.filter((each) => !each.default)].flatMap((given) =>
    given.reduce<string[][]>(
      (heads, parameter) => heads.flatMap((head) => samplesFor(parameter).map((sample) => [...head, sample])),
      [[]],
    ),
  );
  return [...new Set(lists.map((list) => (list.length > 0 ? `<${list.join(', ')}>` : '')))];
}

function probesOf(released: Declarations, entry: string): Probe[] {
  const types = parse(released[mainFile]!).filter(
    (each) => ts.isInterfaceDeclaration(each) || ts.isTypeAliasDeclaration(each) || ts.isClassDeclaration(each),
  );
  const list = parse(released[fileOfEntry(entry)]!).find(ts.isExportDeclaration)!.exportClause as ts.NamedExports;
  return list.elements.flatMap(({ name: { text: name }, propertyName, isTypeOnly }) => {
    const type = types.find((each) => each.name?.text === (propertyName?.text ?? name));
    const lists = argumentListsFor(type?.typeParameters);
    const asType = lists.map((each): Probe => ({ name, type: `api.${name}${each}`, uses: usesOf(name) }));
    // Going through the whole module finds a class that is now exported only as a type.
    const value = `typeof values.${name}${type && ts.isClassDeclaration(type) ? lists[0] : ''}`;
    const asValue: Probe = { name, type: value, uses: ['receive'] };
    return [...(type ? asType : []), ...(isTypeOnly ? [] : [asValue])];
  });
}

/** One version's files, and `probes.ts`, in which the probes start on line 2 and have a line each. */
function filesOf(folder: string, version: Declarations, entry: string, probes: readonly Probe[]): VirtualFiles {
  const head = [
    `import * as api from './${fileOfEntry(entry).replace(/d\.ts$/, 'js')}';`,
    `import type { Sample, SampleModel } from './declarations.js';`,
    'declare const values: { [Name in keyof typeof api]: (typeof api)[Name] };',
  ];
  return {
    [`${folder}/${mainFile}`]: withSamples(version[mainFile]!),
    [`${folder}/${fileOfEntry(entry)}`]: version[fileOfEntry(entry)]!,
    [`${folder}/probes.ts`]: [head.join(' '), ...probes.map(({ type }, i) => `type Probe${i} = ${type};`)].join('\n'),
  };
}

/**
 * What would break a program that was written against one entry point of the release. Each line names an export and the
 * first break in it, so a break in a type that many exports use shows up in several lines.
 */
export function breaksIn(entry: string, released: Declarations, current: Declarations): string[] {
  if (!(fileOfEntry(entry) in current)) return [`${entry}: is gone`];
  const probes = probesOf(released, entry);
  // The folders do not exist. They lie in the project so that imports of other packages resolve.
  const [before, now] = [resolve('test/release/before'), resolve('test/release/now')];
  const files = { ...filesOf(before, released, entry, probes), ...filesOf(now, current, entry, probes) };
  const program = programOf(Object.keys(files), files);
  const checker = program.getTypeChecker();

  // A name that does not resolve counts as `any`, which would fit everything.
  for (const path of [`${before}/${mainFile}`, `${before}/probes.ts`, `${now}/${mainFile}`]) {
    const [error] = errorsIn(program, path);
    if (error) throw new Error(`Cannot compare: ${error.message} In: ${files[path]!.split('\n')[error.line - 1]}`);
  }

  const typesIn = (folder: string): ts.Type[] => {
    const aliases = program.getSourceFile(`${folder}/probes.ts`)!.statements.filter(ts.isTypeAliasDeclaration);
    return aliases.map(({ type }) => checker.getTypeFromTypeNode(type));
  };
  const [releasedTypes, currentTypes] = [typesIn(before), typesIn(now)];
  const errors = errorsIn(program, `${now}/probes.ts`);
  const comparison = new Comparison(checker, ({ fileName }) => fileName in files);
  const breaks = new Map<string, string>();
  for (const [i, { name, uses }] of probes.entries()) {
    const error = errors.find(({ line }) => line === i + 2);
    const found = error
      ? `: can no longer be used as it was. ${error.message}`
      : uses.map((use) => comparison.breakIn(releasedTypes[i]!, currentTypes[i]!, use)).find(Boolean);
    if (found && !breaks.has(name)) breaks.set(name, name + found);
  }
  return [...breaks.values()];
}
