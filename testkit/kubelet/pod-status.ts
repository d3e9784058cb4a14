import type { Pod } from '../../runtime/kinds/index.js';
import { canonical, digest } from '../../runtime/kube/json.js';
import type { Live } from '../../runtime/kube/object.js';

type PodStatus = NonNullable<Live<Pod>['status']>;
type Condition = NonNullable<PodStatus['conditions']>[number];
type ContainerStatus = NonNullable<PodStatus['containerStatuses']>[number];
type Container = NonNullable<Live<Pod>['spec']>['containers'][number];

/** What a Pod's containers are doing. */
export type Activity =
  | { readonly state: 'running'; readonly ready: boolean; readonly restarts?: number }
  | { readonly state: 'exited'; readonly code: number; readonly restarts?: number }
  | { readonly state: 'pulling'; readonly restarts?: undefined };

/** The address of the one node. */
export const nodeAddress = '127.0.0.1';

/** Whether a Pod is in a phase that it never leaves. */
export function hasEnded(pod: Live<Pod>): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

/** Whether a Pod's `Ready` condition is True. */
export function isReady(pod: Live<Pod>): boolean {
  return !!pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
}

/** Whether a Pod is one that is meant to end. */
export function belongsToJob(pod: Live<Pod>): boolean {
  return !!pod.metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'Job');
}

/** Whether a container that exits with this code is started again. */
export function restartsAfter({ spec, metadata }: Live<Pod>, code: number): boolean {
  if (metadata.deletionTimestamp) return false;
  return spec!.restartPolicy === 'Always' || (spec!.restartPolicy === 'OnFailure' && code !== 0);
}

/** A Pod's conditions with these set. Those of other writers, such as readiness gates, stay. */
export function withConditions(pod: Live<Pod>, changes: readonly Condition[], now: string): Condition[] {
  const before = pod.status?.conditions ?? [];
  const timed = changes.map((change) => {
    const same = before.find(({ type, status }) => type === change.type && status === change.status);
    return { ...change, lastTransitionTime: same?.lastTransitionTime ?? now };
  });
  return [...before.filter(({ type }) => !changes.some((x) => x.type === type)), ...timed];
}

function containerStatus(pod: Live<Pod>, container: Container, activity: Activity, now: string): ContainerStatus {
  const { name, image = '' } = container;
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const before = [...containerStatuses, ...initContainerStatuses].find((x) => x.name === name);
  const restarted =
    activity.state === 'running' && before && (before.state?.waiting ? before.containerID : before.image !== image);
  const restartCount = Math.max(activity.restarts ?? 0, (before?.restartCount ?? 0) + (restarted ? 1 : 0));
  const idle = { name, image, imageID: '', ready: false, started: false, restartCount, lastState: before?.lastState };
  if (activity.state === 'pulling')
    return {
      ...idle,
      state: { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` } },
    };
  const containerID = `simulated://${digest(`${pod.metadata.uid} ${name} ${restartCount}`, 64)}`;
  const made = { ...idle, containerID, imageID: `sha256:${digest(image, 64)}` };
  const startedAt = (before?.containerID === containerID && before.state?.running?.startedAt) || now;
  if (activity.state === 'running')
    return { ...made, ready: activity.ready, started: true, state: { running: { startedAt } } };
  const reason = activity.code === 0 ? 'Completed' : 'Error';
  const terminated = { exitCode: activity.code, reason, startedAt, finishedAt: now, containerID };
  if (!restartsAfter(pod, activity.code)) return { ...made, state: { terminated } };
  const waiting = { reason: 'CrashLoopBackOff', message: `back-off restarting failed container=${name}` };
  return { ...made, state: { waiting }, lastState: { terminated } };
}

/** An init container has done its work at once, unless it is a sidecar, which runs as long as the Pod does. */
function initStatus(pod: Live<Pod>, container: Container, ended: boolean, now: string): ContainerStatus {
  const running = containerStatus(pod, container, { state: 'running', ready: true }, now);
  if (container.restartPolicy === 'Always' && !ended) return running;
  const before = pod.status?.initContainerStatuses?.find(({ name }) => name === container.name)?.state?.terminated;
  const terminated = before ?? { exitCode: 0, reason: 'Completed', startedAt: now, finishedAt: now };
  return { ...running, started: false, state: { terminated } };
}

function phaseOf(pod: Live<Pod>, activity: Activity): string {
  if (activity.state === 'pulling') return pod.status?.phase ?? 'Pending';
  if (activity.state === 'running' || restartsAfter(pod, activity.code)) return 'Running';
  return activity.code === 0 ? 'Succeeded' : 'Failed';
}

/** The status that a kubelet reports of a Pod whose containers are doing this. */
export function podStatus(pod: Live<Pod>, activity: Activity, ip: string, now: string): PodStatus {
  const { containers, initContainers, readinessGates = [] } = pod.spec!;
  const phase = phaseOf(pod, activity);
  const ended = phase === 'Succeeded' || phase === 'Failed';
  const names = containers.map(({ name }) => name).join(' ');
  const unready = ended
    ? { status: 'False', reason: phase === 'Failed' ? 'PodFailed' : 'PodCompleted' }
    : { status: 'False', reason: 'ContainersNotReady', message: `containers with unready status: [${names}]` };
  const containersReady = activity.state === 'running' && activity.ready ? { status: 'True' } : unready;
  const gate = readinessGates.find(
    ({ conditionType }) => !pod.status?.conditions?.some((x) => x.type === conditionType && x.status === 'True'),
  );
  const gated = gate && {
    status: 'False',
    reason: 'ReadinessGatesNotReady',
    message: `the status of pod readiness gate "${gate.conditionType}" is not "True"`,
  };
  const conditions = [
    { type: 'PodReadyToStartContainers', status: ended ? 'False' : 'True' },
    { type: 'Initialized', status: 'True' },
    { type: 'Ready', ...(containersReady === unready ? unready : (gated ?? containersReady)) },
    { type: 'ContainersReady', ...containersReady },
    { type: 'PodScheduled', status: 'True' },
  ];
  return {
    phase,
    conditions: withConditions(pod, conditions, now),
    hostIP: nodeAddress,
    hostIPs: [{ ip: nodeAddress }],
    podIP: ip,
    podIPs: [{ ip }],
    startTime: pod.status?.startTime ?? now,
    initContainerStatuses: initContainers?.map((x) => initStatus(pod, x, ended, now)),
    containerStatuses: containers.map((x) => containerStatus(pod, x, activity, now)),
  };
}

/** Whether a Pod's status already says all that `status` does, times aside. */
export function reports(pod: Live<Pod>, status: PodStatus): boolean {
  const gist = ({ phase, podIP, conditions = [], containerStatuses = [] }: PodStatus): string =>
    canonical([
      phase,
      podIP,
      conditions.map(({ type, status, reason, message }) => [type, status, reason, message].join()).sort(),
      containerStatuses.map((x) => [x.image, x.restartCount, Object.keys(x.state ?? {}), x.state?.waiting?.reason]),
    ]);
  return gist(pod.status ?? {}) === gist({ ...pod.status, ...status });
}
