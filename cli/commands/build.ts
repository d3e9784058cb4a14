import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { build as esbuild } from 'esbuild';
import { UserError } from '../../generator/input/problems.js';
import { bundleOptions, explainFailure } from '../bundle/bundle.js';
import { PackageFolders } from '../bundle/package-folders.js';
import { typeErrors } from '../bundle/type-check.js';

/** How to build. */
export interface BuildOptions {
  readonly root: string;
  readonly typeCheck?: boolean | undefined;
  readonly external?: string[] | undefined;
}

/** Checks the operator's types, and bundles it into `dist/operator.mjs`. */
export async function build({ root, typeCheck = true, external }: BuildOptions): Promise<void> {
  const folders = new PackageFolders(root, 'dist/operator.mjs', { copies: true });
  const options = bundleOptions(root, 'dist/operator.mjs', external, folders);
  const errors = typeCheck && typeErrors(root);
  if (errors) throw new UserError(errors);
  const { metafile } = await esbuild(options).catch(explainFailure);
  const bundle = join(root, 'dist', 'operator.mjs');
  // In an image another user reads it.
  chmodSync(bundle, 0o644);
  console.error(`Wrote dist/operator.mjs (${Math.round(statSync(bundle).size / 1024)} KB).`);
  for (const note of folders.copy(metafile)) console.error(note);
}
