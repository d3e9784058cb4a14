import type { DependentSpec, KubernetesSpec, Topology } from '../../runtime/topology/topology.js';
import { Code, literal, quote } from '../text/source-text.js';
import { sampleLabels } from './builtin-samples.js';
import { formatCode } from './format.js';
import { sampleOf } from './sample.js';

function isOneNamespace(spec: DependentSpec | undefined): boolean {
  return !!spec && !spec.external && !spec.many && spec.kind.apiVersion === 'v1' && spec.kind.kind === 'Namespace';
}

/** A Namespace takes its primary's name, and a cluster-scoped primary's objects go into it. */
function metadataOf(spec: KubernetesSpec, { kind, dependents }: Topology): object | undefined {
  if (kind.namespaced) return undefined;
  if (isOneNamespace(spec)) return { name: new Code('primary.metadata.name') };
  if (!spec.kind.namespaced) return undefined;
  const home = spec.dependsOn?.find((name) => isOneNamespace(dependents?.[name]));
  const input = home && (home.includes('-') ? `inputs[${quote(home)}]` : `inputs.${home}`);
  return { namespace: new Code(`${input ?? 'primary'}.metadata.name`) };
}

/** A body for a dependent's `desired()`, commented out. */
export async function dependentExample(spec: KubernetesSpec, topology: Topology): Promise<string> {
  const sample = literal({ metadata: metadataOf(spec, topology), ...sampleOf(spec.kind) });
  const object = sample.replaceAll(literal(sampleLabels), "context.selectorLabels('main')");
  const code = await formatCode(`function f() { return ${spec.many ? `new Map([['key', ${object}]])` : object}; }`);
  const lines = code.split('\n').slice(1, -2);
  return lines.map((line) => `// ${line.slice(2)}`).join('\n');
}
