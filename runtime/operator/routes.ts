import { explain, type Explanation } from '../inspect/explanation.js';
import { selectPrimaries } from '../inspect/selection.js';
import { messageOf } from '../kube/errors.js';
import { resourceName } from '../kube/kind.js';
import { parseBindAddress, type Routes } from './endpoints.js';
import type { OperatorOptions } from './options.js';
import type { Session } from './running-operator.js';

function renderMetrics(session: Session): Promise<string> {
  return session.metrics.render({
    queues: session.controllers.map(({ name, queue, settings }) => ({
      name,
      depth: queue.depth,
      active: queue.active,
      concurrency: settings.concurrency,
    })),
    caches: session.caches.all.map(({ spec, size }) => ({ resource: resourceName(spec.kind), size })),
    leases: session.election ? [{ name: session.election.key.name, leading: session.election.leading }] : [],
  });
}

/** Explains the primaries that a target names. */
function explainTarget(session: Session, target: string, namespace: string | undefined): Explanation[] {
  return selectPrimaries(session.controllers, target, namespace).map((each) => explain(each, session.health().leading));
}

/** What to serve on each address. Two that are equal share a server. */
export function routesByAddress(session: Session, options: OperatorOptions): Map<string, Routes> {
  const all = new Map<string, Routes>();
  const add = (address: string | undefined, routes: Routes): void => {
    if (parseBindAddress(address)) all.set(address!, { ...all.get(address!), ...routes });
  };
  add(options.healthProbeBindAddress, {
    '/healthz': () => ({ body: 'ok\n' }),
    '/readyz': () => {
      const { ready, problems } = session.health();
      return ready ? { body: 'ok\n' } : { status: 503, body: `${problems.join('\n')}\n` };
    },
  });
  add(options.metricsBindAddress, {
    '/metrics': async () => ({ type: 'text/plain; version=0.0.4; charset=utf-8', body: await renderMetrics(session) }),
  });
  add(options.explainPort ? `127.0.0.1:${options.explainPort}` : undefined, {
    '/explain': (query) => {
      try {
        const found = explainTarget(session, query.get('target') ?? '', query.get('namespace') ?? undefined);
        return { type: 'application/json', body: JSON.stringify(found) };
      } catch (error) {
        return { status: 404, body: messageOf(error) };
      }
    },
  });
  return all;
}
