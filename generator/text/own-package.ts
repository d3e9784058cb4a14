import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

/** The folder in which crdsmith is installed. */
export const packageRoot: string = dirname(require.resolve('crdsmith/package.json'));

/** crdsmith's own `package.json`. */
export const packageManifest = require('crdsmith/package.json') as {
  version: string;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
};
