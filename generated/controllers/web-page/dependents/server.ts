// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Desired, type Live } from 'crdsmith';
import type { Deployment, ServerDependentContext, ServerInputs, WebPage, WebPageModel } from '../model.gen.js';

export class ServerDependent extends Dependent<WebPageModel, 'server'> {
  desired(page: Live<WebPage>, { html }: ServerInputs, context: ServerDependentContext): Desired<Deployment> {
    const labels = context.selectorLabels('server');
    return {
      spec: {
        replicas: page.spec.replicas,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels },
          spec: {
            containers: [
              {
                name: 'nginx',
                image: 'nginx:stable',
                ports: [{ containerPort: 80 }],
                volumeMounts: [{ name: 'html', mountPath: '/usr/share/nginx/html' }],
              },
            ],
            volumes: [{ name: 'html', configMap: { name: html.metadata.name } }],
          },
        },
      },
    };
  }
}
