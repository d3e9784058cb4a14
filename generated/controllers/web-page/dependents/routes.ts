// This file is yours: crdsmith wrote it once, and never touches it again.
import { BulkDependent, type Desired, type Live } from 'crdsmith';
import type { Ingress, RoutesInputs, WebPage, WebPageModel } from '../model.gen.js';

export class RoutesDependent extends BulkDependent<WebPageModel, 'routes'> {
  desired(page: Live<WebPage>, { service }: RoutesInputs): Map<string, Desired<Ingress>> {
    return new Map((page.spec.hosts ?? []).map((host) => [host, ingressFor(host, service.metadata.name)]));
  }
}

function ingressFor(host: string, service: string): Desired<Ingress> {
  const backend = { service: { name: service, port: { number: 80 } } };
  return { spec: { rules: [{ host, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }] } };
}
