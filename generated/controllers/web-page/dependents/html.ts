// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Desired, type Live } from 'crdsmith';
import type { ConfigMap, WebPage, WebPageModel } from '../model.gen.js';

export class HtmlDependent extends Dependent<WebPageModel, 'html'> {
  desired(page: Live<WebPage>): Desired<ConfigMap> {
    return { data: { 'index.html': page.spec.html } };
  }
}
