import { dump, load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { crd, exampleCrds, project } from './setup/inputs.js';
import type { Files } from './setup/project.js';

const yaml = exampleCrds['crds/webpages.yaml'] as string;
const parsed = load(yaml) as { metadata: object; spec: { names: object } };
const exported = {
  ...parsed,
  metadata: {
    ...parsed.metadata,
    uid: 'u',
    resourceVersion: '7',
    annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{}' },
  },
  spec: { ...parsed.spec, conversion: { strategy: 'None' }, names: { ...parsed.spec.names, listKind: 'WebPageList' } },
  status: { storedVersions: ['v1'] },
};

async function typesFrom(files: Files): Promise<{ types: string; printed: string; manifest: string }> {
  const made = project(files);
  const printed = await made.generate();
  return {
    printed,
    types:
      made.read('generated/resources/demo.example.com/v1/web-page.gen.ts') +
      made.read('generated/controllers/web-page/model.gen.ts'),
    manifest: made.read('generated/deploy/crds.gen.yaml'),
  };
}

async function failure(files: Files): Promise<string> {
  const made = project(files);
  const before = made.snapshot();
  const message = await made.generate().then(
    () => 'no error',
    (error: Error) => `${error.name}: ${error.message}`,
  );
  expect(made.snapshot()).toEqual(before);
  return message;
}

describe('CRDs as people have them', () => {
  test.for<[string, Files, string?]>([
    ['JSON in a nested folder', { 'crds/a/b/PAGE.JSON': parsed, 'crds/README.md': '# x', 'crds/.#swap.yaml': '{' }],
    ['CRLF and a BOM', { 'crds/a.yml': `\uFEFF${yaml.replaceAll('\n', '\r\n')}` }],
    ['empty documents', { 'crds/a.yaml': `---\n# nothing\n---\n${yaml}---\n...\n`, 'crds/empty.yaml': '' }],
    [
      'an export beside its source',
      { 'crds/a.yaml': dump({ apiVersion: 'v1', kind: 'List', items: [exported] }), 'crds/b.yaml': yaml },
    ],
    [
      'a release bundle',
      { 'crds/a.yaml': `kind: Namespace\n---\n\uFEFF${yaml}---\nkind: ConfigMap\ndata:\n  t: |\n    {{ .x }}\n` },
      'Skipped 2 objects',
    ],
    [
      'a kustomization and its patch',
      {
        'crds/a.yaml': yaml,
        'crds/kustomization.yaml': 'resources: [a.yaml]',
        'crds/patch.yaml': dump({ ...parsed, spec: { conversion: {} } }),
      },
    ],
    [
      'YAML 1.1',
      { 'crds/a.yaml': yaml.replace('served: true', 'served: yes').replace('default: 1', '<<: { default: 01 }') },
    ],
  ])('%s gives the same types', async ([, files, says = '']) => {
    const { types, printed, manifest } = await typesFrom(files);
    expect(types).toBe((await typesFrom({ 'crds/a.yaml': yaml })).types);
    expect(printed).toContain(says);
    expect(manifest).not.toMatch(/resourceVersion|storedVersions|last-applied/);
  });

  const bomb = Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join('\n');
  test.for<[string, Files, RegExp]>([
    [
      'a Helm block',
      { 'crds/a.yaml': `{{- if .Values.crds }}\n${yaml}{{- end }}` },
      /crds\/a.yaml:1: is an unrendered Helm template. Render it/,
    ],
    [
      'a Helm value',
      { 'crds/a.yaml': yaml.replace('metadata:\n', 'metadata:\n  labels:\n    app: {{ .Release.Name }}\n') },
      /a.yaml:5: is an unrendered Helm/,
    ],
    [
      'v1beta1',
      { 'crds/a.yaml': `# old\n${yaml.replace('k8s.io/v1', 'k8s.io/v1beta1')}` },
      /a.yaml:2: .*v1beta1.*Convert it/,
    ],
    [
      'two definitions',
      { 'crds/a.yaml': yaml, 'crds/b.yaml': yaml.replace('default: 1', 'default: 2') },
      /b.yaml:1: .* is defined in crds\/a.yaml:1 differently/,
    ],
    [
      'no schema',
      { 'crds/a.yaml': yaml.slice(0, yaml.indexOf('      schema:')) },
      /a.yaml:10: .*version v1 has no schema. Add/,
    ],
    [
      'broken YAML in two files',
      { 'crds/a.yaml': yaml.replace('  scope', '\tscope'), 'crds/b.json': '{"a": ' },
      /a.yaml:7: is not valid YAML[^]*b.json:\d: is not valid/,
    ],
    [
      'an unquoted enum',
      { 'crds/a.yaml': yaml.replace('"True"', 'True') },
      /enum of status.conditions\[\].status .* Quote/,
    ],
    [
      'a misspelt type',
      { 'crds/a.yaml': yaml.replace('type: integer\n', 'type: interger\n') },
      /spec.replicas has the type "interger". Did you mean "integer"/,
    ],
    [
      'a quoted number',
      { 'crds/a.yaml': yaml.replace('minimum: 0', 'minimum: "0"') },
      /"minimum" of spec.replicas must be a number/,
    ],
    [
      'a no-break space',
      { 'crds/a.yaml': yaml.replace('apiVersion: ', 'apiVersion:\u00a0') },
      /Line 1 has a no-break space/,
    ],
    ['UTF-16', { 'crds/a.yaml': Buffer.from(`\uFEFF${yaml}`, 'utf16le') }, /a.yaml: is not UTF-8 text/],
    ['nothing', { 'crds/a.yaml': 'kind: Pod' }, /No CRD found in crds\/, only 1 other object/],
    ['a path in the group', { 'crds/a.json': crd('A', undefined, '../../x.io') }, /spec.group is "..\/..\/x.io"/],
    ['a path in the kind', { 'crds/a.json': crd('../A') }, /spec.names.kind is/],
    [
      'a path in the version',
      { 'crds/a.yaml': yaml.replace('name: v1', 'name: ../../v1') },
      /spec.versions\[\].name is/,
    ],
    [
      'kinds that share a file',
      {
        'crds/a.json': crd('HTTPRoute'),
        'crds/b.yaml': JSON.stringify(crd('HttpRoute')).replaceAll('httproutes', 'others'),
      },
      /would share/,
    ],
    ['a huge file', { 'crds/a.yaml': Buffer.alloc(33 * 2 ** 20, 32) }, /larger than the limit of 32 MB/],
    ['deep nesting', { 'crds/a.yaml': '['.repeat(100_000) }, /deeper than the limit of 200/],
    ['an alias bomb', { 'crds/a.yaml': `a0: &a0 [x]\n${bomb}` }, /expands to more than the limit/],
    ['an alias cycle', { 'crds/a.yaml': 'a: &a [*a]' }, /deeper than the limit/],
  ])('%s is refused with its cause, and nothing is written', async ([, files, message]) => {
    expect(await failure(files)).toMatch(new RegExp(`^UserError: [^]*${message.source}`));
  });
});

describe('operator.yaml', () => {
  const clean =
    'controllers:\n  WebPage:\n    dependents:\n      a: { kind: ConfigMap, many: true }\n      b: { kind: Secret, dependsOn: [a] }\n';

  test.for([
    `\uFEFF---\n${clean.replaceAll('\n', ' \r\n')}`,
    `${clean.replace('true', 'yes').replace('[a]', 'a')}    references:\n---\n`,
    `# A comment\n${clean}`.replaceAll('\n', '\r'),
    JSON.stringify(load(clean), undefined, '\t'),
    clean.replace('a: {', 'a: &base {').replace('kind: Secret', '<<: *base, many: null, kind: Secret'),
  ])('another spelling gives the same model (%#)', async (text) => {
    expect((await typesFrom({ 'crds/a.yaml': yaml, 'operator.yaml': text })).types).toBe(
      (await typesFrom({ 'crds/a.yaml': yaml, 'operator.yaml': clean })).types,
    );
  });

  test('all faults come at once, with lines', async () => {
    const text = `name: My_Operator
controlers: {}
controllers:
  WebPage:
    dependents:
      a: { kind: ConfgMap }
      b: { kind: Service, dependOn: [a] }
      c: { kind: Secret, dependsOn: [d], update: newer }
      d: { kind: Secret, dependsOn: [c, nowhere] }
      e: ConfigMap
      f: { external: true, kind: Secret }
      g:
    references:
      a: { kind: Site, version: v2, selector: 'tier: web' }
    permissions:
      - { apiGroups: [''], resources: ['*'], verbs: [get] }
  WebPag: {}
`;
    const lines = (await failure({ ...exampleCrds, 'crds/s.json': crd('Service'), 'operator.yaml': text }))
      .replace('UserError: ', '')
      .split('\n');
    expect(lines).toEqual(
      [
        /:1: "name" must be a letter/,
        /:2: Unknown key "controlers". Did you mean "controllers"/,
        /:6: Unknown kind "ConfgMap". Did you mean "ConfigMap"/,
        /:7: Unknown key "dependOn". Did you mean "dependsOn"/,
        /:7: The kind "Service" is ambiguous. Write Service.core or Service.example.com/,
        /:8: "update" must be apply or never or recreate. Did you mean "never"/,
        /:8: dependsOn forms a cycle: c -> d -> c/,
        /:9: "nowhere" is not a dependent or reference/,
        /:10: "e" must be a map, such as \{ kind: ConfigMap \}/,
        /:11: "kind" does not apply to an external dependent/,
        /:12: "g" needs a "kind"/,
        /:14: The name "a" is taken by dependents.a/,
        /:14: "tier: web" is not a label selector/,
        /:14: Site has no version "v2". It has: v1/,
        /:16: "resources" must not hold a wildcard/,
        /:17: Unknown kind "WebPag". Did you mean "WebPage"/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test.for([
    ['a: 1\na: 2', /operator.yaml:2: is not valid YAML/],
    ['- a', /The file must be a map/],
    [
      `a0: &a0 [x]\n${Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join('\n')}`,
      /alias/i,
    ],
    ['controllers: { ../x: { kind: WebPage } }', /cannot be a controller's name/],
    ['controllers: { WebPage: { dependents: { ../x: { kind: Pod } } } }', /cannot be a name here/],
  ] as const)('a broken file is refused (%#)', async ([text, message]) => {
    expect(await failure({ 'crds/a.yaml': yaml, 'operator.yaml': text })).toMatch(message);
  });

  test.for([
    ['replaces: old', /:3: "replaces" must be a map, such as \{ fieldManagers: \[manager\], finalizers:/],
    ['replaces: [old]', /"replaces" must be a map, such as \{ fieldManagers/],
    ['replaces: { fieldManager: old }', /Unknown key "fieldManager". Did you mean "fieldManagers"/],
    ['replaces: { fieldManagers: [1] }', /"fieldManagers" must be a name or a list of names/],
    ["replaces: { fieldManagers: [''] }", /"fieldManagers" must not be empty/],
    [`replaces: { fieldManagers: ${'m'.repeat(129)} }`, /"fieldManagers" must have at most 128 characters/],
    ['replaces: { finalizers: "a.io/x, a.io/y" }', /"finalizers" must hold names such as example.com\/cleanup/],
    ['replaces: { finalizers: [a.io/x, orphan] }', /"finalizers" must not name one of Kubernetes' own/],
    ['replaces: { finalizers: kubernetes.io/pvc-protection }', /must not name one of Kubernetes' own/],
    ['formerState: ConfigMap', /"formerState" must be configMap or secret. Did you mean "configMap"/],
  ] as const)('a mistake in replaces or formerState is explained (%#)', async ([line, message]) => {
    const text = `controllers:\n  WebPage:\n    ${line}\n`;
    expect(await failure({ 'crds/a.yaml': yaml, 'operator.yaml': text })).toMatch(message);
  });

  test.for([
    ['{ fieldManagers: old, finalizers: [a.io/x, b] }', "{ fieldManagers: ['old'], finalizers: ['a.io/x', 'b'] }"],
    ['{ fieldManagers: [OpenAPI-Generator], finalizers: }', "{ fieldManagers: ['OpenAPI-Generator'] }"],
  ])('replaces: %s and formerState reach the model', async ([given, expected]) => {
    const text = `controllers: { WebPage: { formerState: secret, replaces: ${given} } }`;
    const { types } = await typesFrom({ 'crds/a.yaml': yaml, 'operator.yaml': text });
    expect(types).toContain(`  formerState: 'secret',\n  replaces: ${expected},\n`);
  });

  test('external CRDs get types alone, and false turns a controller off', async () => {
    const made = project({
      'crds/external/a.json': crd('Theirs'),
      'crds/b.json': crd('Off'),
      'crds/c.json': crd('On'),
      'operator.yaml': 'controllers: { "Off": false }',
    });
    await made.generate();
    expect(made.list('generated/resources')).toHaveLength(3);
    expect(made.list('generated/controllers').filter((x) => x.includes('model'))).toEqual([
      'generated/controllers/on/model.gen.ts',
    ]);
    expect(made.read('generated/deploy/crds.gen.yaml').match(/name: \w+.example.com/g)).toEqual([
      'name: offs.example.com',
      'name: ons.example.com',
    ]);
  });
});
