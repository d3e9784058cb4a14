import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../input/problems.js';
import { readConfig, readConfigText } from '../input/read-config.js';
import { readCrds } from '../input/read-crds.js';
import { defaultName } from '../input/read-package.js';
import type { EarlierNames } from './controller-naming.js';
import type { Project } from './project.js';
import { resolveProject } from './resolve.js';

/** Where to find a project's input. */
export interface ProjectLocation {
  readonly root: string;
  /** A folder to read in place of `crds/`. */
  readonly crds?: string | undefined;
  /** A text to read in place of `operator.yaml`. */
  readonly configText?: string | undefined;
}

function earlierNames(root: string): EarlierNames {
  const base = join(root, 'generated', 'controllers');
  const previous = new Map<string, string>();
  const stubFolders = new Set<string>();
  for (const folder of existsSync(base) ? readdirSync(base) : []) {
    const model = join(base, folder, 'model.gen.ts');
    const match = existsSync(model) && /^\/\/ Controller (\S+) reconciles (\S+)\.\s/m.exec(readFileSync(model, 'utf8'));
    if (match) previous.set(match[1]!, match[2]!);
    else if (existsSync(join(base, folder, 'reconciler.ts'))) stubFolders.add(folder);
  }
  return { previous, stubFolders };
}

/** Reads and checks a project. `skipped` counts the objects among its CRDs that are something else. */
export function loadProject({ root, crds: folder = 'crds', configText }: ProjectLocation): {
  project: Project;
  skipped: number;
} {
  const { crds, skipped } = readCrds(root, resolve(root, folder));
  const checked = readConfig(configText ?? readConfigText(root));
  const project = resolveProject(crds, checked, { defaultName: defaultName(root), ...earlierNames(root) });
  if (crds.length === 0 && project.controllers.length === 0) {
    const others = skipped > 0 ? `, only ${skipped} other ${skipped === 1 ? 'object' : 'objects'}` : '';
    throw new UserError(
      `No CRD found in ${folder}/${others}. Put one there as .yaml or .json, or run: npx crdsmith add crd Widget`,
    );
  }
  return { project, skipped };
}
