// This file is yours: crdsmith wrote it once, and never touches it again.
import { BulkDependent, type Desired, type Live } from 'crdsmith';
import { WebPage, type PagesDependentContext, type PagesInputs, type Site, type SiteModel } from '../model.gen.js';

export class PagesDependent extends BulkDependent<SiteModel, 'pages'> {
  desired(site: Live<Site>, _inputs: PagesInputs, context: PagesDependentContext): Map<string, Desired<WebPage>> {
    return new Map(
      site.spec.pages.map(({ name, html }) => [
        name,
        { metadata: { name: context.safeName(WebPage, name) }, spec: { html } },
      ]),
    );
  }
}
