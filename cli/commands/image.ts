import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { UserError } from '../../generator/input/problems.js';
import { buildWithCrane } from '../image/crane.js';
import { builderRuns } from '../image/dockerfile-builders.js';
import { checkImageName } from '../image/image-name.js';
import type { ImageRequest } from '../image/image-request.js';
import { missingTool, runTool } from '../tools/run-tool.js';
import { build, type BuildOptions } from './build.js';

/** Bundles the operator and builds its container image. */
export async function image(options: ImageRequest & BuildOptions): Promise<void> {
  const { root, tool, tag, base, platform } = options;
  const toolName = basename(tool, '.exe');
  if (!['docker', 'podman', 'buildah', 'crane'].includes(toolName))
    throw new UserError(`"${tool}" is not docker, podman, buildah or crane.`);
  for (const name of [tag, base ?? tag]) checkImageName(name);
  if (platform && !/^\w+(\/\w+)+(,\w+(\/\w+)+)*$/.test(platform))
    throw new UserError(`"${platform}" is not a list such as linux/amd64,linux/arm64.`);
  const { error } = spawnSync(tool, ['--help']);
  if (error) throw missingTool(tool, error, ', or choose another with --tool docker, podman, buildah or crane');
  await build(options);
  if (toolName === 'crane') return buildWithCrane(options);
  // A manifest list from an earlier build would be added to, and a plain image of that name would be in its way.
  if (platform?.includes(',') && toolName !== 'docker' && spawnSync(tool, ['manifest', 'rm', tag]).status !== 0)
    spawnSync(tool, ['rmi', tag]);
  const advice = toolName === 'docker' ? ' Without its daemon, use --tool podman, buildah or crane.' : '';
  for (const args of builderRuns({ ...options, tool: toolName }))
    runTool(tool, args, { cwd: root, advice: args[0] === 'push' ? '' : advice });
}
