import { liveObject, testContext } from 'crdsmith/testing';
import { expect, test } from 'vitest';
import { WebPage, type WebPageContext } from '../../generated/controllers/web-page/model.gen.js';

const page = liveObject(WebPage, { spec: { html: 'Hi', replicas: 1 } });

test('nothing is lost unless the test says so', async () => {
  expect(await testContext<WebPageContext>(page).lost('html')).toBe(false);
  expect(await testContext<WebPageContext>(page, { lost: async () => true }).lost('html')).toBe(true);
});

test('a member that needs a cluster names itself when it is used', () => {
  const context = testContext<WebPageContext>(page);
  expect(() => context.kubeConfig.getCurrentCluster()).toThrow('This test context has no kubeConfig');
  expect(() => context.client.list(WebPage)).toThrow('This test context has no client');
  expect(() => context.workflow()).toThrow('This test context has no workflow');
});
