import { listedNamespaces } from '../../runtime/cluster/namespaces.js';
import { leasePermissions, operatorPermissions } from '../../runtime/topology/permissions.js';
import { rbacObjects } from '../../runtime/topology/rbac.js';
import type { Project } from '../project/project.js';
import type { OutputFile } from '../text/output-file.js';
import type { Templates } from '../text/templates.js';
import { yamlText } from '../text/yaml-text.js';

/** The files under `deploy/` that derive from the project. */
export function manifests(project: Project, templates: Templates): OutputFile[] {
  const { name, installNamespace: namespace, namespaces } = project;
  const permissions = [...operatorPermissions(project.controllers, namespaces), ...leasePermissions];
  const documents = (objects: readonly object[]): string =>
    templates.render('deploy/objects.yaml', {
      documents: objects.map((x) => yamlText(x)).join('---\n'),
    });
  const rbac = rbacObjects(permissions, { name, namespace, watched: listedNamespaces(namespaces, namespace) });
  return [
    { path: 'deploy/namespace.gen.yaml', text: templates.render('deploy/namespace.yaml', project) },
    {
      path: 'deploy/crds.gen.yaml',
      text: documents(project.crds.filter(({ external }) => !external).map(({ manifest }) => manifest)),
    },
    { path: 'deploy/rbac.gen.yaml', text: documents(rbac) },
    { path: 'deploy/operator.gen.yaml', text: templates.render('deploy/operator.yaml', project) },
  ];
}
