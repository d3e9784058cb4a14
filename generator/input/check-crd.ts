import { childPath } from '../../runtime/kube/diff.js';
import { field, isFields, type Fields } from '../../runtime/kube/json.js';
import type { Crd, CrdVersion, Schema } from './crd.js';
import { didYouMean, UserError } from './problems.js';

const label = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const domain = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$/;
const types = ['object', 'array', 'string', 'integer', 'number', 'boolean'];

/** The API server takes no larger request. */
const megabytesOfJson = 3;

type Refuse = (at: unknown, message: string) => never;

const bounds = [
  'minimum',
  'maximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
];

const shapes: Record<string, [test: (value: unknown) => boolean, expected: string]> = {
  ...Object.fromEntries(
    bounds.map((key) => [key, [(x: unknown) => typeof x === 'number', 'a number, without quotes']]),
  ),
  properties: [isFields, 'a map'],
  items: [isFields, 'one schema'],
  additionalProperties: [(x) => isFields(x) || typeof x === 'boolean', 'a schema, true or false'],
  required: [
    (x) => Array.isArray(x) && x.every((key) => typeof key === 'string'),
    'a list of field names. Quote y, n, on and off',
  ],
  enum: [Array.isArray, 'a list'],
  oneOf: [(x) => Array.isArray(x) && x.every(isFields), 'a list of schemas'],
  anyOf: [(x) => Array.isArray(x) && x.every(isFields), 'a list of schemas'],
  description: [(x) => typeof x === 'string', 'text. Put it in quotes'],
  'x-kubernetes-validations': [(x) => Array.isArray(x) && x.every(isFields), 'a list of rules'],
};

function checkSchema(schema: unknown, parent: unknown, path: string, refuse: Refuse): void {
  const where = path || 'the schema';
  if (!isFields(schema)) refuse(parent, `${where} has no schema. Give it a type.`);
  for (const key in schema) {
    // Go reads a null as a missing field.
    if (schema[key] === null) delete schema[key];
    else if (Object.hasOwn(shapes, key) && !shapes[key]![0](schema[key]))
      refuse(schema, `"${key}" of ${where} must be ${shapes[key]![1]}.`);
  }
  if (schema.$ref !== undefined)
    refuse(schema, `${where} uses $ref, which a CRD cannot. Write the schema out in place.`);
  const { type, properties, items, additionalProperties, enum: values } = schema as Schema;
  if (type && !types.includes(type)) {
    refuse(
      schema,
      `${where} has the type ${JSON.stringify(type)}.${didYouMean(String(type), types, ` Use one of: ${types.join(', ')}.`)}`,
    );
  }
  if (type === 'string' && values?.some((x) => typeof x !== 'string' && x !== null)) {
    refuse(
      schema,
      `the enum of ${where} has a value that is not a string. Quote numbers, and yes, no, on, off, true and false.`,
    );
  }
  for (const [key, child] of Object.entries(properties ?? {})) checkSchema(child, schema, childPath(path, key), refuse);
  if (items) checkSchema(items, schema, `${path}[]`, refuse);
  if (isFields(additionalProperties)) checkSchema(additionalProperties, schema, `${path}.*`, refuse);
}

function manifestToDeploy(document: Fields): Fields {
  const { name, labels, annotations } = document.metadata as { name: string; labels?: Fields; annotations?: Fields };
  const notes = Object.entries(annotations ?? {}).filter(
    ([key]) => key !== 'kubectl.kubernetes.io/last-applied-configuration',
  );
  const metadata = {
    name,
    ...(labels && { labels }),
    ...(notes.length > 0 && { annotations: Object.fromEntries(notes) }),
  };
  return { apiVersion: document.apiVersion, kind: document.kind, metadata, spec: document.spec };
}

/** Checks all of a CRD that the generator relies on. */
export function checkCrd(
  document: Fields,
  file: string,
  external: boolean,
  lineOf: (value: unknown) => number | undefined,
): Crd {
  const given = field(document.metadata, 'name');
  const refuse: Refuse = (at, message) => {
    const subject = typeof given === 'string' ? `CRD ${given.slice(0, 100)}` : 'CRD';
    throw new UserError([{ file, line: lineOf(at) ?? lineOf(document), message: `${subject}: ${message}` }]);
  };
  if (document.apiVersion !== 'apiextensions.k8s.io/v1') {
    refuse(
      document,
      `it uses ${String(document.apiVersion)}, which Kubernetes has not served since 1.22. Convert it to apiextensions.k8s.io/v1, with a schema for each version.`,
    );
  }
  const name = (parent: unknown, path: string, pattern: RegExp, example: string): string => {
    const value = field(parent, path.split('.').at(-1)!);
    if (typeof value === 'string' && pattern.test(value)) return value;
    const problem = value === undefined ? 'is missing' : `is ${JSON.stringify(value).slice(0, 100)}`;
    const advice =
      typeof value === 'string' && value.includes('{{')
        ? 'Render the Helm template first.'
        : `Write something like ${example}.`;
    return refuse(parent, `${path} ${problem}. ${advice}`);
  };
  const { spec } = document;
  const names = field(spec, 'names');
  const group = name(spec, 'spec.group', domain, 'example.com');
  const kind = name(names, 'spec.names.kind', new RegExp(label.source, 'i'), 'WebPage');
  const plural = name(names, 'spec.names.plural', label, 'webpages');
  const scope = name(spec, 'spec.scope', /^(Namespaced|Cluster)$/, 'Namespaced or Cluster');
  if (given !== `${plural}.${group}`) refuse(document.metadata, `metadata.name must be ${plural}.${group}.`);
  const megabytes = Buffer.byteLength(JSON.stringify(spec)) / 2 ** 20;
  if (megabytes > megabytesOfJson)
    refuse(
      document,
      `it is ${(Math.ceil(megabytes * 10) / 10).toFixed(1)} MB as JSON, and no API server takes more than ${megabytesOfJson} MB. Shorten its descriptions, drop a version, or replace a large part with x-kubernetes-preserve-unknown-fields.`,
    );
  const shortNames = field(names, 'shortNames');
  const listed = field(spec, 'versions');
  const served = (Array.isArray(listed) ? (listed as unknown[]) : []).filter(
    (x) => field(x, 'served') === true,
  ) as Fields[];
  if (served.length === 0)
    refuse(listed ?? spec, 'it serves no version. Add one with "served: true" under spec.versions.');
  const versions = served.map((version): CrdVersion => {
    const versionName = name(version, 'spec.versions[].name', label, 'v1');
    const schema = field(version.schema, 'openAPIV3Schema');
    if (!isFields(schema)) {
      refuse(
        version,
        `version ${versionName} has no schema. Add schema.openAPIV3Schema; { type: object, x-kubernetes-preserve-unknown-fields: true } allows anything.`,
      );
    }
    checkSchema(schema, version, '', refuse);
    const warning =
      typeof version.deprecationWarning === 'string'
        ? version.deprecationWarning
        : `${group}/${versionName} is deprecated.`;
    return {
      name: versionName,
      storage: version.storage === true,
      deprecation: version.deprecated ? warning : undefined,
      statusSubresource: isFields(field(version.subresources, 'status')),
      schema,
    };
  });
  if (new Set(versions.map((x) => x.name)).size < versions.length) refuse(listed, 'it lists a version twice.');
  return {
    file,
    line: lineOf(document),
    external,
    group,
    kind,
    plural,
    shortNames: Array.isArray(shortNames) ? shortNames.map(String) : undefined,
    namespaced: scope === 'Namespaced',
    versions,
    manifest: manifestToDeploy(document),
  };
}
