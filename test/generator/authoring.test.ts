import { expect, test } from 'vitest';
import * as kinds from '../../runtime/kinds/index.js';
import { exampleCrds, project, typeAssertions } from './setup/inputs.js';

const config = `
controllers:
  WebPage:
    state: secret
    cleanup: ordered
    dependents:
      html: { kind: ConfigMap, adopt: true, onDelete: retain, formerly: page }
      server: { kind: Deployment, dependsOn: [html, cluster, peers], update: recreate }
      routes: { kind: Ingress, many: true, selector: { tier: web }, namespace: any }
      old: { kind: Secret, retired: true }
      account: { external: true, dependsOn: html }
      keys: { external: true, many: true, dependsOn: account }
    references:
      cluster: { kind: StreamCluster, optional: true }
      peers: { kind: Secret, many: true }
    referrers:
      sites: { kind: Site, cache: metadata }
    sources: { all: { poll: all }, each: { poll: each }, hook: }
`;

const head = `
  import { Dependent, Reconciler, type Desired, type Live, type Result } from 'crdsmith';
  import { defineController } from 'crdsmith/codegen';
  import type { LimitRange, NetworkPolicy, Pod, CustomResourceDefinition } from 'crdsmith/kinds';
  import type * as m from './generated/controllers/web-page/model.gen.js';
  declare const page: Live<m.WebPage>;
  declare const context: m.WebPageContext;
  declare const server: Live<m.Deployment>;
  ${typeAssertions}
  export {};
`;

const mistakes: Record<string, [code: string, error: RegExp]> = {
  'an unknown relation': ["context.get('htlm');", /"htlm"/],
  'an input that is not in dependsOn': [
    '(inputs: m.ServerInputs) => inputs.routes;',
    /'routes' does not exist on type 'ServerInputs'/,
  ],
  "an outcome's value without its state": ['(await context.workflow()).html.value;', /'value' does not exist/],
  'a write to a live object': ["page.spec.html = 'x';", /read-only/],
  'a write to a live list': ["page.spec.hosts?.push('x');", /'push' does not exist/],
  'an unknown status field': ['const result: Result<m.WebPage> = { status: { url: [] } };', /'url' does not exist/],
  'a mapper that reads a missing field': [
    'const map: m.ClusterMapper = ({ spec }) => ({ name: spec.cluster });',
    /'cluster' does not exist/,
  ],
  'the spec of a metadata-only object': [
    "context.get('sites')[0]?.spec;",
    /'spec' does not exist on type 'MetadataOnly'/,
  ],
  'a misspelt field of a built-in kind': ['const map: Desired<m.ConfigMap> = { date: {} };', /'date' does not exist/],
  'a state document of another shape': ['await context.state.set({ other: 1 });', /'other' does not exist/],
};

test('every option compiles as generated, right uses compile, and each mistake is one readable error', async () => {
  const made = project({ ...exampleCrds, 'operator.yaml': config });
  await made.generate();
  made.write({
    'right.ts': `${head}
      same<typeof page.spec.replicas, number>();
      same<Live<Pod>['metadata']['creationTimestamp'], string | undefined>();
      same<NonNullable<Pod['status']>['startTime'], string | undefined>();
      const reused: Desired<Pod> = { metadata: server.spec?.template.metadata, spec: server.spec?.template.spec };
      const policy: Desired<NetworkPolicy> = { spec: { podSelector: {}, ingress: [{ from: [{ podSelector: server.spec?.selector }] }] } };
      const limits: Desired<LimitRange> = { spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } };
      type Schema = NonNullable<CustomResourceDefinition['spec']['versions'][number]['schema']>['openAPIV3Schema'];
      const schema: Schema = { 'x-kubernetes-int-or-string': true, enum: [1], default: 1 };
      const { keys, routes } = await context.workflow();
      if (keys.state === 'ready' && routes.state === 'ready') [keys.value.get('a')?.id, routes.value.get('a')?.metadata.uid];`,
    ...Object.fromEntries(Object.values(mistakes).map(([code], i) => [`wrong${i}.ts`, head + code])),
  });
  const errors = made.compile();
  expect(errors.filter((error) => !error.startsWith('wrong'))).toEqual([]);
  for (const [i, [name, [, error]]] of Object.entries(mistakes).entries()) {
    expect(
      errors.filter((x) => x.startsWith(`wrong${i}.ts`)),
      name,
    ).toEqual([expect.stringMatching(error)]);
  }
});

test('a desired() that asks for an input that it is not given fails in the wiring', async () => {
  const made = project({ ...exampleCrds, 'operator.yaml': config });
  await made.generate();
  const path = 'generated/controllers/web-page/dependents/html.ts';
  made.write({ [path]: made.read(path).replace('inputs: HtmlInputs', 'inputs: { server: object }') });
  expect(made.compile()).toEqual([expect.stringMatching(/^generated\/controllers.gen.ts[^]*desired/)]);
});

test("the example in each kind's stub compiles once it is uncommented", async () => {
  const dependents = Object.fromEntries(
    [...Object.keys(kinds), 'Site', 'StreamJob'].map((kind, i) => [`d${i}`, { kind, many: i % 7 === 0 }]),
  );
  const placed = { 'own-space': { kind: 'Namespace' }, server: { kind: 'Deployment', dependsOn: 'own-space' } };
  const made = project({
    ...exampleCrds,
    'operator.yaml': { controllers: { WebPage: { dependents }, Node: { dependents: placed } } },
  });
  await made.generate();
  expect(made.read('generated/controllers/node/dependents/server.ts')).toMatch(
    /namespace: inputs\['own-space'\].metadata.name[^]*matchLabels: context.selectorLabels/,
  );
  for (const path of made.list('generated/controllers').filter((each) => each.includes('/dependents/'))) {
    made.write({
      [path]: made
        .read(path)
        .replace(/^ {4}\/\/ /gm, '')
        .replace(/throw new TerminalError.*/, ''),
    });
  }
  expect(made.compile()).toEqual([]);
});
