import { describe } from '../api/kind.js';
import { keyOf } from '../api/object.js';
import type { NodeNote, ReconcileNote, TriggerNote } from '../controller/history.js';
import { isPaused } from '../controller/triggers.js';
import type { Selected } from './selection.js';

/** What the running operator knows of one primary. It holds no value of any object. */
export interface Explanation {
  readonly controller: string;
  readonly object: string;
  readonly workflow: readonly (NodeNote & { readonly dependsOn: readonly string[] })[];
  /** Oldest first. */
  readonly reconciles: readonly ReconcileNote[];
  readonly next: string;
}

function nextRun({ controller, primary }: Selected, leading: boolean): string {
  if (!leading) return 'not here: this replica is a standby';
  if (isPaused(primary) && !primary.metadata.deletionTimestamp) return 'when the annotation crdsmith/paused is removed';
  if (!controller.assembly.ready(primary.metadata.namespace)) return 'when the caches are filled';
  const next = controller.queue.next(keyOf(primary.metadata));
  if (next === undefined) return 'on the next change or resync';
  if (typeof next === 'number') return `in ${(Math.max(0, next - Date.now()) / 1000).toFixed(1)} s, or on a change`;
  return next === 'running' ? 'it is running now' : 'as soon as a worker is free';
}

/** Gathers one primary's explanation. */
export function explain(selected: Selected, leading: boolean): Explanation {
  const { controller, primary } = selected;
  const { nodes, host } = controller.assembly;
  const reconciles = host.history.get(`${controller.name} ${primary.metadata.uid}`);
  const last = reconciles.findLast((note) => note.nodes)?.nodes;
  return {
    controller: controller.name,
    object:
      describe(primary, primary.metadata) + (primary.metadata.deletionTimestamp ? ', which is being deleted' : ''),
    workflow: nodes.map(({ name, dependsOn }) => ({
      name,
      state: 'unknown',
      ...last?.find((x) => x.name === name),
      dependsOn,
    })),
    reconciles,
    next: nextRun(selected, leading),
  };
}

/** A trigger in words. */
export function triggerText({ cause, relation, object, fields }: TriggerNote): string {
  const via = relation ? ` (${relation})` : '';
  return `${object ? `${object}${via} ${cause}` : cause + via}${fields?.length ? `: ${fields.join(', ')}` : ''}`;
}

/** Draws each node under the first of its `dependsOn` that is a dependent, and names the others beside it. */
function tree(workflow: Explanation['workflow'], parent: string | undefined, indent: string): string[] {
  const parentOf = (node: (typeof workflow)[number]): string | undefined =>
    node.dependsOn.find((name) => workflow.some((x) => x.name === name));
  const children = workflow.filter((node) => parentOf(node) === parent);
  return children.flatMap(({ name, state, reason, dependsOn }, i) => {
    const last = i === children.length - 1;
    const others = dependsOn.filter((x) => x !== parent);
    const line = `${name}${others.length > 0 ? ` (after ${others.join(', ')})` : ''}: ${state}${reason ? `, ${reason}` : ''}`;
    return [`${indent}${last ? '└─' : '├─'} ${line}`, ...tree(workflow, name, indent + (last ? '   ' : '│  '))];
  });
}

/** An explanation for people. */
export function explanationText({ controller, object, workflow, reconciles, next }: Explanation): string {
  const history = reconciles.flatMap((note) => [
    `  ${new Date(note.startedAt).toISOString()}  ${note.durationMs} ms  ${note.error ? 'failed' : 'ok'}`,
    ...note.triggers.map((trigger) => `    why    ${triggerText(trigger)}`),
    ...note.writes.map((write) => `    wrote  ${write}`),
    ...(note.truncated ? ['    ...    and more'] : []),
    ...(note.error ? [`    error  ${note.error}`] : []),
  ]);
  return [
    `${object} (controller ${controller})`,
    ...tree(workflow, undefined, ''),
    '',
    'Last reconciles:',
    ...(history.length > 0 ? history : ['  none on record']),
    '',
    `Next: ${next}`,
    '',
  ].join('\n');
}
