// No file may import itself by way of others. Imports of types count, since a reader has to follow them too.
import { importsOf, importVisitors, projectPath, targetOf } from './imports.js';

/** A chain of imports from one file to another, both included. Files in `visited` are not searched again. */
function chain(from, to, visited) {
  if (from === to) return [to];
  if (visited.has(from)) return undefined;
  visited.add(from);
  for (const next of importsOf(from)) {
    const rest = chain(next, to, visited);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

/** @type {import('eslint').Rule.RuleModule} */
export const noCirclesRule = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const file = projectPath(context.filename);
    const visited = new Set();
    return importVisitors((node, specifier) => {
      const target = targetOf(file, specifier);
      const circle = target && chain(target, file, visited);
      if (circle) context.report({ node, message: `These imports run in a circle: ${[file, ...circle].join(' > ')}` });
    });
  },
};
