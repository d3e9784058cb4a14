// A dependency may read files from its own folder at run time, as gRPC reads its .proto files. In a bundle it has no
// folder. So `__dirname` and its like are made to lead to a copy of the package, which ships beside the bundle.
import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { transform, type Metafile } from 'esbuild';
import { packageRoot } from '../../generator/text/own-package.js';

/** The folder beside the bundle that holds the copies. */
export const copiesFolder = 'operator.files';

/** Code for the top of the bundle. Given a module's path from there, it returns what Node would tell that module. */
export const locateFunction = `function crdsmithLocate(path) {
  const { fileURLToPath, pathToFileURL } = require('node:url'), paths = require('node:path');
  const filename = paths.join(paths.dirname(fileURLToPath(import.meta.url)), path), url = pathToFileURL(filename).href;
  const { resolve } = crdsmithRequire(filename);
  const resolveUrl = (name) => (name.startsWith('.') ? new URL(name, url) : pathToFileURL(resolve(name))).href;
  return { filename, dirname: paths.dirname(filename), url, resolve, resolveUrl };
}`;

const marker = '__crdsmithHere';
const commonJsNames = {
  __dirname: `${marker}.dirname`,
  __filename: `${marker}.filename`,
  'require.resolve': `${marker}.resolve`,
};
const allNames = {
  ...commonJsNames,
  'import.meta.dirname': `${marker}.dirname`,
  'import.meta.filename': `${marker}.filename`,
  'import.meta.url': `${marker}.url`,
  'import.meta.resolve': `${marker}.resolveUrl`,
};

interface Package {
  readonly folder: string;
  readonly name: string;
  readonly version: string;
  readonly dependencies: readonly string[];
}

/** The paths of the files, folders and links below a folder. Links are not followed. */
export function entriesBelow(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => [
    entry.name,
    ...(entry.isDirectory() ? entriesBelow(join(folder, entry.name)).map((path) => join(entry.name, path)) : []),
  ]);
}

function ancestorsOf(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestorsOf(dirname(path))];
}

function isBelow(folder: string, path: string): boolean {
  return path.startsWith(folder + sep);
}

function packageIn(folder: string): Package | undefined {
  if (!existsSync(join(folder, 'package.json'))) return undefined;
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8').trim()) as Record<string, unknown>;
  const { name, version, dependencies, optionalDependencies, peerDependencies } = manifest;
  if (typeof name !== 'string') return undefined;
  const needed = [dependencies, optionalDependencies, peerDependencies].flatMap((each) => Object.keys(each ?? {}));
  return { folder, name, version: typeof version === 'string' ? version : '0', dependencies: [...new Set(needed)] };
}

/** The package that a file belongs to. An installed one may have further package.json files inside. */
function packageOf(file: string): Package | undefined {
  const installed = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+(?=[\\/])/.exec(file)?.[0];
  return installed ? packageIn(installed) : ancestorsOf(dirname(file)).map(packageIn).find(Boolean);
}

/** The `node_modules` of a package's copy: the package itself, and a link to the copy of each dependency. */
function modulesOfCopy({ name, version }: Package): string {
  return join(copiesFolder, `${name}@${version}`.replaceAll('/', '+'), 'node_modules');
}

/** The modules in the bundle, without those that only crdsmith imports: it uses nothing that reads its own folder. */
function authorsModules(root: string, { inputs, outputs }: Metafile): Set<string> {
  const output = Object.values(outputs).find(({ entryPoint }) => entryPoint)!;
  const reached = new Set([output.entryPoint!]);
  for (const module of reached)
    for (const { path, external } of inputs[module]?.imports ?? [])
      if (!external && !isBelow(join(packageRoot, 'lib'), resolve(root, path))) reached.add(path);
  return new Set([...reached].filter((path) => output.inputs[path]?.bytesInOutput).map((path) => resolve(root, path)));
}

/** Finds the modules of one bundle that ask where they are, and gives each an answer. */
export class PackageFolders {
  readonly #root: string;
  readonly #bundleFolder: string;
  readonly #copies: boolean;
  /** The package of each such module. The author's own have none. */
  readonly #asking = new Map<string, Package | undefined>();

  /** Without `copies` the answer is the installed package, which does for a bundle that stays on this machine. */
  constructor(root: string, outfile: string, { copies }: { copies: boolean }) {
    this.#root = realpathSync(root);
    this.#bundleFolder = dirname(resolve(this.#root, outfile));
    this.#copies = copies;
  }

  /** A dependency's source as JavaScript that knows its place, or nothing if it needs no change. */
  async rewrite(file: string, source: string): Promise<string | undefined> {
    if (!/__dirname|__filename|require\.resolve|import\.meta/.test(source)) return undefined;
    const found = packageOf(file);
    const owner = found && !isBelow(found.folder, this.#root + sep) ? found : undefined;
    // The compiler tells a use from a comment or a variable of the same name. A syntax error is the bundler's to report.
    const options = { define: owner ? allNames : commonJsNames, loader: file.endsWith('ts') ? 'ts' : 'js' } as const;
    const { code } = await transform(source, options).catch(() => ({ code: '' }));
    if (!code.includes(marker)) return undefined;
    this.#asking.set(file, owner);
    if (!owner) return undefined;
    const place = this.#copies
      ? join(modulesOfCopy(owner), owner.name, relative(owner.folder, file))
      : relative(this.#bundleFolder, file);
    return code.replaceAll(marker, () => `crdsmithLocate(${JSON.stringify(place)})`);
  }

  /** Replaces the copies beside a finished bundle, and returns what the author should know. */
  copy(metafile: Metafile): string[] {
    const bundled = authorsModules(this.#root, metafile);
    const asking = [...this.#asking].filter(([file]) => bundled.has(file));
    const owners = asking.flatMap(([, owner]) => owner ?? []);
    const names = [...new Set(owners.map(({ name }) => name))].sort();
    const target = relative(this.#root, join(this.#bundleFolder, copiesFolder));
    rmSync(join(this.#root, target), { recursive: true, force: true });
    const native = new Set<string>();
    for (const owner of owners) this.#copyPackage(owner, native);
    // In an image another user reads them.
    for (const path of owners.length > 0 ? ['.', ...entriesBelow(join(this.#root, target))] : []) {
      const entry = join(this.#root, target, path);
      const stats = lstatSync(entry);
      if (!stats.isSymbolicLink()) chmodSync(entry, stats.mode & 0o100 ? 0o755 : 0o644);
    }
    return [
      ...(names.length > 0
        ? [`Wrote ${target}/, which must stay beside it, for the files of ${names.join(', ')}.`]
        : []),
      ...[...native].map(
        (name) =>
          `${name} has a native add-on, which may not run in the image. Pass --external for the package that loads it, and install that in the Dockerfile.`,
      ),
      ...asking
        .filter(([, owner]) => !owner)
        .map(
          ([file]) =>
            `${relative(this.#root, file)} uses __dirname, __filename or require.resolve, and the bundle holds no file of its folder. Import what it needs, such as a .json or .txt file.`,
        ),
    ];
  }

  /** Its dependencies come along, since a worker script or a resolved path of the package may lead into them. */
  #copyPackage(owner: Package, native: Set<string>): string {
    const modules = join(this.#bundleFolder, modulesOfCopy(owner));
    const copy = join(modules, owner.name);
    if (existsSync(copy)) return copy;
    const filter = (path: string): boolean => {
      if (path.endsWith('.node')) native.add(owner.name);
      return (
        path !== join(owner.folder, 'node_modules') &&
        !/^\.(git|env.*|npmrc)$|\.(d\.[cm]?ts|[cm]?[jt]s\.map)$/.test(basename(path))
      );
    };
    cpSync(owner.folder, copy, { recursive: true, dereference: true, filter });
    for (const name of owner.dependencies.filter((each) => each !== owner.name)) {
      const folders = ancestorsOf(owner.folder).map((parent) => join(parent, 'node_modules', name));
      const installed = folders.find((folder) => existsSync(folder));
      const dependency = installed && packageIn(realpathSync(installed));
      if (!dependency || name === 'crdsmith') continue;
      const link = join(modules, name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(relative(dirname(link), this.#copyPackage(dependency, native)), link);
    }
    return copy;
  }
}
