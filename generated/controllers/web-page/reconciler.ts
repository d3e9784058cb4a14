// This file is yours: crdsmith wrote it once, and never touches it again.
import { Reconciler, type Live, type Result } from 'crdsmith';
import type { WebPage, WebPageContext, WebPageModel } from './model.gen.js';

export class WebPageReconciler extends Reconciler<WebPageModel> {
  async reconcile(_page: Live<WebPage>, context: WebPageContext): Promise<Result<WebPage>> {
    const { routes } = await context.workflow();
    const hosts = routes.state === 'ready' ? [...routes.value.keys()] : [];
    return { status: { urls: hosts.map((host) => `http://${host}`) } };
  }
}
