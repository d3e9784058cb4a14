export type { Kind } from './api/kind.js';
export type { Desired, Immutable, Live, ObjectKey, ObjectMeta, Patch, Stored, Unstructured } from './api/object.js';
export type { LabelSelector } from './api/selector.js';
export { transform, type Transform } from './cache/admission.js';
export type { Client, DeleteOptions, PatchOperation, Target } from './client/client.js';
export { ApiError, ConnectionError } from './client/errors.js';
export type { ListOptions } from './client/list-watch.js';
export { podTemplate, type PodTemplateParts } from './kinds/pod-template.js';
export { index } from './model/context.js';
export type {
  Context,
  DependentContext,
  EventInput,
  Index,
  Outcomes,
  ReconcilerContext,
  State,
} from './model/context.js';
export type { OperatorDefinition, ServicesContext } from './model/definition.js';
export { BulkDependent, Dependent, ExternalDependent, type ExternalRef } from './model/dependent.js';
export { annotationsChanged, generationChanged, labelsChanged } from './model/filters.js';
export { byAnnotation, byLabel, byOwner, type ReferenceTarget } from './model/mappers.js';
export type { MetadataOnly } from './model/model.js';
export { absent, TerminalError, type Absent, type Outcome } from './model/outcome.js';
export { Reconciler } from './model/reconciler.js';
export type { Condition, Filter, ReconcilerOptions, Result, Unfinished } from './model/reconciler.js';
export { PerPrimaryPollingSource, PollingSource, Source, type SourceContext } from './model/source.js';
export type { Namespaces } from './model/namespaces.js';
export { Operator } from './operator/operator.js';
export type { LeaderElectionOptions, OperatorOptions } from './operator/options.js';
export { run } from './operator/run.js';
export type { Health } from './operator/session.js';
export type { Logger } from './telemetry/log.js';
