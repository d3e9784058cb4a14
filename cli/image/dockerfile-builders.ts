import { dockerfile, type ImageRequest } from './image-request.js';

/** The runs of docker, podman or buildah that build the image, and push it if asked. */
export function builderRuns({ tool, tag, base, push, platform }: Omit<ImageRequest, 'root'>): string[][] {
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
