import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readConfig, readConfigText } from '../input/read-config.js';
import { readCrds } from '../input/read-crds.js';
import { defaultName } from '../input/read-package.js';
import { UserError } from '../problems.js';
import type { Project } from './project.js';
import { resolveProject } from './resolve.js';

/** Where to find a project's input. */
export interface Location {
  readonly root: string;
  /** A folder to read in place of `crds/`. */
  readonly crds?: string | undefined;
  /** A text to read in place of `operator.yaml`. */
  readonly configText?: string | undefined;
}

function previousControllers(root: string): Map<string, string> {
  const folder = join(root, 'generated', 'controllers');
  const models = (existsSync(folder) ? readdirSync(folder) : []).map((name) => join(folder, name, 'model.gen.ts'));
  const matches = models
    .filter((path) => existsSync(path))
    .map((path) => /^\/\/ Controller (\S+) reconciles (\S+)\.\s/m.exec(readFileSync(path, 'utf8')));
  return new Map(matches.flatMap((match) => (match ? [[match[1]!, match[2]!]] : [])));
}

/** Reads and checks a project. `skipped` counts the objects among its CRDs that are something else. */
export function loadProject({ root, crds: folder = 'crds', configText }: Location): {
  project: Project;
  skipped: number;
} {
  const { crds, skipped } = readCrds(root, resolve(root, folder));
  const reading = readConfig(configText ?? readConfigText(root));
  const project = resolveProject(crds, reading, {
    defaultName: defaultName(root),
    previous: previousControllers(root),
  });
  if (crds.length === 0 && project.controllers.length === 0) {
    const others = skipped > 0 ? `, only ${skipped} other ${skipped === 1 ? 'object' : 'objects'}` : '';
    throw new UserError(
      `No CRD found in ${folder}/${others}. Put one there as .yaml or .json, or run: npx crdsmith add crd Widget`,
    );
  }
  return { project, skipped };
}
