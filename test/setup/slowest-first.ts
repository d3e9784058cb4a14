import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Parts of the paths of the files that take longest, slowest first. A file that is missing here only starts later. */
const slow = [
  'generator/docs',
  'cluster/dev',
  'cluster/scale',
  'cluster/check-',
  'generated/',
  'cluster/workloads',
  'cluster/restore',
  'cluster/histories',
  'cluster/disruption',
  'release/',
];

function rank({ moduleId }: TestSpecification): number {
  const index = slow.findIndex((part) => moduleId.includes(`/${part}`));
  return index < 0 ? slow.length : index;
}

/**
 * Starts the slow files first, so that a run does not end with one of them alone. On a fresh clone vitest has no earlier
 * times, and goes by a file's size, although the slowest files here are among the shortest.
 */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
