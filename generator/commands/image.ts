import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { create } from 'tar';
import { UserError } from '../problems.js';
import { build, type BuildOptions } from './build.js';
import { checkImageName, missingTool, runTool } from './tools.js';

/** How to build an image. */
export interface ImageOptions extends BuildOptions {
  readonly tag: string;
  readonly tool: string;
  readonly base?: string | undefined;
  readonly push?: boolean | undefined;
  /** Such as `linux/amd64,linux/arm64`. */
  readonly platform?: string | undefined;
}

const dockerfile = 'generated/Dockerfile';

/** The runs of docker, podman or buildah that build the image, and push it if asked. */
export function builderRuns({ tool, tag, base, push, platform }: Omit<ImageOptions, 'root'>): string[][] {
  const several = platform?.includes(',');
  const shared = [
    '--file',
    dockerfile,
    ...(base ? ['--build-arg', `BASE_IMAGE=${base}`] : []),
    ...(platform ? ['--platform', platform] : []),
  ];
  if (several && tool === 'docker')
    return [['buildx', 'build', ...shared, '--tag', tag, push ? '--push' : '--load', 'dist']];
  if (several)
    return [
      ['build', ...shared, '--manifest', tag, 'dist'],
      ...(push ? [['manifest', 'push', '--all', tag, `docker://${tag}`]] : []),
    ];
  return [['build', ...shared, '--tag', tag, 'dist'], ...(push ? [['push', tag]] : [])];
}

/** A layer that depends on nothing but the files' names and contents, so that the image's digest does too. */
function writeLayer(root: string, file: string): void {
  const cwd = join(root, 'dist');
  const files = readdirSync(cwd, { recursive: true, encoding: 'utf8' }).sort();
  const options = {
    file: join(root, file),
    cwd,
    prefix: 'app',
    sync: true,
    portable: true,
    noDirRecurse: true,
    mtime: new Date(0),
  } as const;
  create(
    { ...options, onWriteEntry: (entry) => void (entry.stat!.mode = entry.type === 'Directory' ? 0o755 : 0o644) },
    files,
  );
}

function buildWithCrane({ root, tag, base: given, push, platform }: ImageOptions): void {
  const base = given ?? /^ARG BASE_IMAGE=(\S+)/m.exec(readFileSync(join(root, dockerfile), 'utf8'))?.[1];
  const platforms = platform?.split(',') ?? ['linux/amd64'];
  if (!base) throw new UserError(`${dockerfile} has no "ARG BASE_IMAGE=". Pass --base.`);
  if (platforms.length > 1 && !push) throw new UserError('crane can build for several platforms only with --push.');
  mkdirSync(join(root, '.crdsmith'), { recursive: true });
  writeLayer(root, '.crdsmith/layer.tar');
  const layer = [
    '--append',
    '.crdsmith/layer.tar',
    '--user',
    '65532:65532',
    '--entrypoint',
    'node,--enable-source-maps,/app/operator.mjs',
    '--cmd',
    '',
  ];
  const mutate = (each: string, ...destination: string[]): string =>
    runTool('crane', ['mutate', base, '--platform', each, ...layer, ...destination], {
      cwd: root,
      capture: true,
    }).trim();
  if (!push) {
    mutate(platforms[0]!, '--tag', tag, '--output', '.crdsmith/image.tar');
    console.log('Wrote .crdsmith/image.tar. Add --push to send it to the registry instead.');
  } else if (platforms.length === 1) console.log(mutate(platforms[0]!, '--tag', tag));
  else {
    const images = platforms.flatMap((each) => ['--manifest', mutate(each, '--repo', tag.replace(/:[^:/]+$/, ''))]);
    runTool('crane', ['index', 'append', ...images, '--tag', tag], { cwd: root });
  }
}

/** Bundles the operator and builds its container image. */
export async function image(options: ImageOptions): Promise<void> {
  const { root, tool, tag, base, platform } = options;
  const flavour = basename(tool, '.exe');
  if (!['docker', 'podman', 'buildah', 'crane'].includes(flavour))
    throw new UserError(`"${tool}" is not docker, podman, buildah or crane.`);
  for (const name of [tag, base ?? tag]) checkImageName(name);
  if (platform && !/^\w+(\/\w+)+(,\w+(\/\w+)+)*$/.test(platform))
    throw new UserError(`"${platform}" is not a list such as linux/amd64,linux/arm64.`);
  const { error } = spawnSync(tool, ['--help']);
  if (error) throw missingTool(tool, error, ', or choose another with --tool docker, podman, buildah or crane');
  await build(options);
  if (flavour === 'crane') return buildWithCrane(options);
  // A manifest list from an earlier build would be added to, not replaced.
  if (platform?.includes(',') && flavour !== 'docker') spawnSync(tool, ['manifest', 'rm', tag]);
  for (const args of builderRuns({ ...options, tool: flavour })) runTool(tool, args, { cwd: root });
}
