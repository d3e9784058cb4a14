import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TerminalError } from '../../runtime/authoring/outcome.js';
import { withDistinctItems } from '../../runtime/dependents/kubernetes/duplicate-items.js';
import { CronJob, Deployment, Job, Pod, ServiceAccount, StatefulSet } from '../../runtime/kinds/index.js';
import type { Fields } from '../../runtime/kube/json.js';
import { deployment, logShipper, web } from './fixtures/shop.js';

const podWith = (changes: Fields): Fields => ({ spec: { ...deployment.spec.template.spec, ...changes } });
const webWith = (changes: Fields): Fields => podWith({ containers: [{ ...web, ...changes }] });
const level = (value: string) => ({ name: 'LEVEL', value });

test('an object without duplicates stays as it is', () => {
  expect(withDistinctItems(deployment, Deployment)).toEqual(deployment);
});

test.for([
  { kind: Pod, around: (pod: Fields) => pod },
  { kind: Deployment, around: (template: Fields) => ({ spec: { template } }) },
  { kind: StatefulSet, around: (template: Fields) => ({ spec: { template } }) },
  { kind: Job, around: (template: Fields) => ({ spec: { template } }) },
  { kind: CronJob, around: (template: Fields) => ({ spec: { jobTemplate: { spec: { template } } } }) },
])("in a $kind.kind a user's variable overrides a default, in containers and sidecars", ({ kind, around }) => {
  const pod = (...env: Fields[]) =>
    podWith({ containers: [{ ...web, env: [...web.env, ...env] }], initContainers: [{ ...logShipper, env }] });
  expect(withDistinctItems(around(pod(level('info'), level('debug'))), kind)).toEqual(around(pod(level('debug'))));
});

test("a custom resource that shares a workload's name is left alone", () => {
  const desired = { spec: { template: webWith({ env: [level('info'), level('debug')] }) } };
  expect(withDistinctItems(desired, { ...StatefulSet, apiVersion: 'apps.example.com/v1' })).toBe(desired);
});

test('a variable that extends itself keeps both parts', () => {
  const path = (value: string) => ({ name: 'PATH', value });
  expect(withDistinctItems(webWith({ env: [path('/bin'), path('$(PATH):/app')] }), Pod)).toEqual(
    webWith({ env: [path('/bin:/app')] }),
  );
});

test('variables that are named twice give a container the same environment once they are not', () => {
  type Variable = { name: string; value: string };
  /** What the kubelet makes of a list. */
  const environment = (env: Variable[]) => {
    const values = new Map<string, string>();
    for (const { name, value } of env)
      values.set(
        name,
        value.replace(/\$\$|\$\((\w+)\)/g, (text, other) => (other ? (values.get(other) ?? text) : '$')),
      );
    return values;
  };
  const piece = fc.constantFrom('x', ':', '$(A)', '$(B)', '$(C)', '$$(A)');
  const variable = fc.record({
    name: fc.constantFrom('A', 'B', 'C'),
    value: fc.array(piece, { maxLength: 3 }).map((x) => x.join('')),
  });
  fc.assert(
    fc.property(fc.array(variable, { maxLength: 6 }), (env) => {
      const { spec } = withDistinctItems({ spec: { containers: [{ env }] } }, Pod) as {
        spec: { containers: { env: Variable[] }[] };
      };
      const distinct = spec.containers[0]!.env;
      expect(distinct).toHaveLength(new Set(env.map(({ name }) => name)).size);
      expect(environment(distinct)).toEqual(environment(env));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('a port that is listed twice keeps its name, and UDP on the same number is another port', () => {
  const udp = { containerPort: 8080, protocol: 'UDP' };
  const again = { containerPort: 8080, protocol: 'TCP' };
  expect(withDistinctItems(webWith({ ports: [...web.ports, udp, again] }), Pod)).toEqual(
    webWith({ ports: [udp, { ...again, name: 'http' }] }),
  );
});

test("the host names of one address are joined, and a pull secret or an account's secret is listed once", () => {
  const alias = (...hostnames: string[]) => ({ ip: '10.0.0.1', hostnames });
  const secret = { name: 'registry' };
  const desired = podWith({ hostAliases: [alias('a', 'b'), alias('b', 'c')], imagePullSecrets: [secret, secret] });
  expect(withDistinctItems(desired, Pod)).toEqual(
    podWith({ hostAliases: [alias('a', 'b', 'c')], imagePullSecrets: [secret] }),
  );
  expect(withDistinctItems({ secrets: [secret, secret] }, ServiceAccount)).toEqual({ secrets: [secret] });
});

test.for<[string, Fields]>([
  ['the ports http and metrics have one number', { ports: [...web.ports, { name: 'metrics', containerPort: 8080 }] }],
  ['env sets POD twice and uses the first', { env: [...web.env, { name: 'POD', value: 'fixed' }] }],
])('duplicates that cannot be joined without a loss are a terminal error: %s', ([message, container]) => {
  expect(() => withDistinctItems(webWith(container), Pod)).toThrow(TerminalError);
  expect(() => withDistinctItems(webWith(container), Pod)).toThrow(message);
});
