import { isMap, isScalar, YAMLMap, type Document } from 'yaml';
import { UserError } from '../problems.js';
import { configFile, parseConfig } from './read-config.js';

/** The map under a key. One that is missing, empty or `true` is replaced, and keeps its comments. */
function mapUnder(parent: YAMLMap, key: string): YAMLMap {
  const node = parent.get(key, true) as unknown;
  if (isMap(node)) return Object.assign(node, { flow: node.flow && node.items.length > 0 });
  if (node !== undefined && !isScalar(node))
    throw new UserError(`"${key}" in ${configFile} is an alias. Add the entry by hand.`);
  const map = new YAMLMap();
  map.commentBefore = [node?.commentBefore, node?.comment].filter(Boolean).join('\n') || undefined;
  parent.set(key, map);
  return map;
}

/** The text of `operator.yaml` with one entry set, and its comments and line ends kept. */
export function withEntry(text: string, path: readonly string[], value: object): string {
  const document: Document = parseConfig(text);
  if (!isMap(document.contents))
    document.contents = Object.assign(new YAMLMap(), {
      commentBefore: document.contents?.commentBefore ?? document.contents?.comment,
    });
  const parent = path.slice(0, -1).reduce(mapUnder, document.contents as YAMLMap);
  parent.set(path.at(-1), document.createNode(value, { flow: true }));
  const indent = /^controllers:.*\r?\n(?:\s*#.*\n|\s*\n)*( +)\S/m.exec(text)?.[1]?.length ?? 2;
  const edited = document
    .toString({ lineWidth: 0, indent })
    .replaceAll('\r', '')
    .replace(/^([^#'"\n]*)\[ ([^[\]#]*) \]/gm, '$1[$2]');
  return text.includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited;
}
