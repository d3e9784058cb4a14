import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../generator/input/problems.js';
import { loadProject } from '../../generator/project/load.js';
import { Templates } from '../../generator/text/templates.js';
import { checkImageName } from '../image/image-name.js';
import { kubectlFlags, type ClusterFlags } from '../tools/kubectl-flags.js';
import { runTool } from '../tools/run-tool.js';

/** What to deploy, and where. */
export interface DeployOptions extends ClusterFlags {
  readonly root: string;
  readonly image: string;
  readonly forceConflicts?: boolean | undefined;
}

/** Applies `generated/deploy` with an image. It goes through an overlay, so that no file of the author's changes. */
export function deploy(options: DeployOptions): void {
  const { root, image } = options;
  checkImageName(image);
  if (!existsSync(join(root, 'generated', 'deploy')))
    throw new UserError('generated/deploy is missing. Run `npm run generate` first.');
  const { name } = loadProject({ root }).project;
  const overlay = join('.crdsmith', 'deploy');
  mkdirSync(join(root, overlay), { recursive: true });
  writeFileSync(
    join(root, overlay, 'kustomization.yaml'),
    new Templates().render('deploy/overlay.yaml', { name, image }),
  );
  // A client-side apply would copy each CRD into an annotation, for which large ones are too big.
  runTool(
    'kubectl',
    [
      ...kubectlFlags(options),
      'apply',
      '--server-side',
      ...(options.forceConflicts ? ['--force-conflicts'] : []),
      '-k',
      overlay,
    ],
    { cwd: root },
  );
}
