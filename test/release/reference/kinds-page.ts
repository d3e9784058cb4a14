import * as kinds from '../../../runtime/kinds/index.js';
import type { Export } from '../surface/surface.js';
import { docCommentOf } from './doc-comment.js';

/** The page of `crdsmith/kinds`: one table for the kinds, and one for the types of their parts. */
export function kindsPage(exports: readonly Export[]): string {
  const rows = Object.entries(kinds)
    .sort(([a], [b]) => a.localeCompare(b, 'en'))
    .map(([name, { apiVersion, plural, namespaced }]) => {
      return `| \`${name}\` | \`${apiVersion}\` | \`${plural}\` | ${namespaced ? 'Namespace' : 'Cluster'} |`;
    });
  const parts = exports
    .filter(({ isValue }) => !isValue)
    .map(({ name, declared }) => `| \`${name}\` | ${docCommentOf(declared.statements[0]!)?.text} |`);
  return `# Built-in kinds

\`crdsmith/kinds\` exports each of Kubernetes' own kinds under one name that is both a type and a value. The type describes
an object, as in \`Live<Deployment>\`. The value is a {@link Kind} to pass to the client, as in \`client.list(Deployment)\`.

The types are those of \`@kubernetes/client-node\`, changed to match the JSON that the server sends. So a time is a string,
and no field has a leading underscore.

| Kind | API version | Plural | Scope |
| - | - | - | - |
${rows.join('\n')}

## Parts of objects

These are types alone, for functions that build one part of an object.

| Type | What it is |
| - | - |
${parts.join('\n')}
`;
}
