// This file is yours: crdsmith wrote it once, and never touches it again.
import { Reconciler, type Live, type Result } from 'crdsmith';
import type { Site, SiteContext, SiteModel, WebPage } from './model.gen.js';

export class SiteReconciler extends Reconciler<SiteModel> {
  async reconcile(_site: Live<Site>, context: SiteContext): Promise<Result<Site>> {
    await context.workflow();
    return { status: { readyPages: [...context.get('pages').values()].filter(isReady).length } };
  }
}

function isReady(page: Live<WebPage>): boolean {
  return page.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}
