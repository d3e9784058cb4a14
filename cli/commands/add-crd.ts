import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { withEntry } from '../../generator/input/edit-config.js';
import { UserError } from '../../generator/input/problems.js';
import { readConfigText } from '../../generator/input/read-config.js';
import { readCrds } from '../../generator/input/read-crds.js';
import { loadProject } from '../../generator/project/load.js';
import { pluralOf, writeStarter, type StarterCrd } from '../scaffold/starter-crd.js';
import { generate } from './generate.js';

/** Writes a starter CRD, lists it in `operator.yaml`, and generates. */
export async function addCrd({
  root,
  ...request
}: Omit<StarterCrd, 'group'> & { readonly root: string; readonly group?: string | undefined }): Promise<void> {
  const { crds } = readCrds(root, join(root, 'crds'));
  const {
    kind,
    plural = pluralOf(kind),
    group = crds.find(({ external }) => !external)?.group ?? 'example.com',
  } = request;
  if (!/^[A-Z][A-Za-z0-9]*$/.test(kind))
    throw new UserError(
      `"${kind}" is not a kind. Write letters and digits that start with a capital, such as WebPage.`,
    );
  if (!/^[a-z][-a-z0-9]*$/.test(plural))
    throw new UserError(`"${plural}" is not a plural. Write it in lower case, such as webpages.`);
  if (crds.some((crd) => crd.group === group && crd.kind === kind))
    throw new UserError(`There is a CRD for ${kind} in ${group} already.`);
  if (existsSync(join(root, 'crds', `${plural}.yaml`)))
    throw new UserError(`crds/${plural}.yaml exists already. Rename it, or pass --plural.`);
  const written = writeStarter(root, { ...request, group, plural });
  try {
    const { key } =
      loadProject({ root }).project.controllers.find((x) => x.kind.crd?.group === group && x.kind.kind === kind) ?? {};
    const configText = key === undefined ? undefined : withEntry(readConfigText(root), ['controllers', key], {});
    await generate({ root, configText });
  } catch (error) {
    for (const path of written) rmSync(join(root, path));
    throw error;
  }
  console.log(`Wrote ${written.join(' and ')}. Describe the spec there, and run: npm run generate`);
}
