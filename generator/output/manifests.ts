import { dump } from 'js-yaml';
import {
  controllerPermissions,
  leasePermissions,
  namespaceSelectorPermissions,
} from '../../runtime/model/permissions.js';
import { rbacObjects } from '../../runtime/model/rbac.js';
import { listedNamespaces } from '../../runtime/model/topology.js';
import type { Project } from '../project/project.js';
import type { OutputFile } from './modules.js';
import type { Templates } from './templates.js';

/** The files under `deploy/` that derive from the project. */
export function manifests(project: Project, templates: Templates): OutputFile[] {
  const { name, installNamespace: namespace, namespaces } = project;
  const permissions = [
    ...project.controllers.flatMap(({ topology }) => controllerPermissions(topology)),
    ...leasePermissions,
    ...(typeof namespaces === 'object' && 'selector' in namespaces ? namespaceSelectorPermissions : []),
  ];
  const documents = (objects: readonly object[]): string =>
    templates.render('deploy/objects.yaml', {
      documents: objects.map((x) => dump(x, { lineWidth: -1, noRefs: true })).join('---\n'),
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
