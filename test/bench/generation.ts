import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { manifestFiles } from '../../runtime/kube/manifest-files.js';
import { cli, workshop } from './contenders.js';
import type { Figures } from './workloads.js';

function emptyFolder(name: string): string {
  const folder = join(workshop, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** The CPU time of a Node program and its children, as the shell reports it. */
function cpuOf(cwd: string, args: string[]): Figures {
  const { status, stdout, stderr } = spawnSync(
    'bash',
    ['-c', '"$@" >/dev/null && times', 'bash', process.execPath, ...args],
    { cwd, encoding: 'utf8' },
  );
  if (status !== 0) throw new Error(stderr);
  return {
    cpu: [...stdout.split('\n')[1]!.matchAll(/(\d+)m([\d.]+)s/g)].reduce(
      (sum, [, m, s]) => sum + Number(m) * 60 + Number(s),
      0,
    ),
  };
}

/** Generates a whole project from a folder of CRDs, repeated under other groups if `copies` is more than one. */
export function generateWithCrdsmith(corpus: string, copies: number): Figures {
  const folder = emptyFolder('generation');
  mkdirSync(join(folder, 'crds'));
  for (const [i, file] of manifestFiles(corpus).entries()) {
    const text = readFileSync(file, 'utf8');
    const group = /^ {2}group: "?([\w.-]+)/m.exec(text)![1]!;
    for (let copy = 0; copy < copies; copy++)
      writeFileSync(
        join(folder, 'crds', `${copy}-${i}-${basename(file)}`),
        copy ? text.replaceAll(group, `c${copy}${group}`) : text,
      );
  }
  return cpuOf(folder, [cli, 'generate']);
}

/** Imports the same CRDs with cdk8s, from one local file so that it starts once. */
export function generateWithCdk8s(corpus: string, cdk8s: string): Figures {
  const folder = emptyFolder('generation');
  writeFileSync(
    join(folder, 'all.yaml'),
    manifestFiles(corpus)
      .map((file) => readFileSync(file, 'utf8'))
      .join('\n---\n'),
  );
  return cpuOf(folder, [cdk8s, 'import', 'all.yaml', '--language', 'typescript', '--no-check-upgrade', '--no-save']);
}
