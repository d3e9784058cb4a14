import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { UserError } from '../../generator/input/problems.js';
import { loadProject } from '../../generator/project/load.js';
import { explanationText } from '../../runtime/inspect/explanation-text.js';
import type { Explanation } from '../../runtime/inspect/explanation.js';
import { runningDev } from '../dev/dev-record.js';
import { kubectlFlags, type ClusterFlags } from '../tools/kubectl-flags.js';
import { runTool } from '../tools/run-tool.js';

/** What to explain, and where the operator is. */
export interface ExplainOptions extends ClusterFlags {
  readonly root: string;
  readonly target: string;
  readonly namespace?: string | undefined;
  readonly operatorNamespace?: string | undefined;
  readonly port?: string | undefined;
  readonly json?: boolean | undefined;
}

/** The explanations, or why there are none. */
async function ask(port: number, { target, namespace, port: given }: ExplainOptions): Promise<Explanation[] | string> {
  const advice = given ? 'Start it with --explain-port.' : 'It may be paused, or starting.';
  const url = `http://127.0.0.1:${port}/explain?${new URLSearchParams({ target, ...(namespace && { namespace }) }).toString()}`;
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) }).catch(() => {
    throw new UserError(`No operator answers on port ${port}. ${advice}`);
  });
  return response.ok ? ((await response.json()) as Explanation[]) : response.text();
}

async function askPod(pod: string, flags: string[], options: ExplainOptions): Promise<Explanation[] | string> {
  const forward = spawn('kubectl', [...flags, 'port-forward', '--address=127.0.0.1', `pod/${pod}`, ':8082'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    for await (const line of createInterface({ input: forward.stdout })) {
      const port = /127\.0\.0\.1:(\d+)/.exec(line)?.[1];
      if (port) return await ask(Number(port), options);
    }
    throw new UserError(`kubectl could not forward a port to ${pod}.`);
  } finally {
    forward.kill();
  }
}

/** Asks the leader of each shard, which its Lease names. */
async function askCluster(options: ExplainOptions): Promise<Explanation[] | string> {
  const { name, installNamespace } = loadProject(options).project;
  const namespace = options.operatorNamespace ?? installNamespace;
  const flags = [...kubectlFlags(options), `--namespace=${namespace}`];
  const { items } = JSON.parse(
    runTool('kubectl', [...flags, 'get', 'leases', '--output=json'], { cwd: options.root, capture: true }),
  ) as {
    items: { metadata: { name: string }; spec: { holderIdentity?: string } }[];
  };
  const pods = items
    .filter(({ metadata }) => metadata.name.replace(/-[0-9a-f]{8}$/, '') === name)
    .flatMap(({ spec }) => spec.holderIdentity?.split('_')[0] || []);
  if (pods.length === 0) {
    throw new UserError(
      `No replica of ${name} leads in namespace ${namespace}. For one on this machine, start it with --explain-port PORT and pass --port PORT.`,
    );
  }
  const answers = await Promise.all(pods.map((pod) => askPod(pod, flags, options)));
  const found = answers.filter((answer) => typeof answer !== 'string').flat();
  return found.length > 0 ? found : answers[0]!;
}

/** Prints why a primary was reconciled, and what came of it. It asks `--port`, a running `dev`, or else the cluster. */
export async function explain(options: ExplainOptions): Promise<void> {
  if (options.port !== undefined && !/^\d{1,5}$/.test(options.port))
    throw new UserError(`"${options.port}" is not a port.`);
  const port =
    options.port ?? (options.context || options.kubeconfig ? undefined : runningDev(options.root)?.explainPort);
  const answer = await (port === undefined ? askCluster(options) : ask(Number(port), options));
  if (typeof answer === 'string') throw new UserError(answer);
  console.log(
    options.json
      ? JSON.stringify(answer, undefined, 2)
      : answer.map(explanationText).join('\n').trimEnd() || `There is no ${options.target}.`,
  );
}
