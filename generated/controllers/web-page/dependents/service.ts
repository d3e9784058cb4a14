// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Desired, type Live } from 'crdsmith';
import type { Service, ServiceDependentContext, ServiceInputs, WebPage, WebPageModel } from '../model.gen.js';

export class ServiceDependent extends Dependent<WebPageModel, 'service'> {
  desired(_page: Live<WebPage>, _inputs: ServiceInputs, context: ServiceDependentContext): Desired<Service> {
    return { spec: { selector: context.selectorLabels('server'), ports: [{ port: 80 }] } };
  }
}
