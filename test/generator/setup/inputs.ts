import { readdirSync, readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { TestProject, type Files } from './project.js';

/** A project that is removed when the test ends. */
export function project(files: Files = {}): TestProject {
  return new TestProject(files, onTestFinished);
}

/** The example's CRDs, by their paths in a project. */
export const exampleCrds: Files = Object.fromEntries(
  readdirSync('crds').map((name) => [`crds/${name}`, readFileSync(`crds/${name}`, 'utf8')]),
);

/** An object's schema. */
export function object(properties: object, rest: object = {}): object {
  return { type: 'object', properties, ...rest };
}

/** A CRD with one version. */
export function crd(
  kind: string,
  schema: object = object({ spec: object({ size: { type: 'integer' } }) }),
  group = 'example.com',
) {
  const plural = `${kind.toLowerCase()}s`;
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: schema } }];
  const spec = { group, scope: 'Namespaced', names: { kind, plural }, versions };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec,
  };
}

/** Declares `same<A, B>()`, which compiles only if the two types are equal. */
export const typeAssertions = `
  type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
  declare function same<A, B>(...proof: Equal<A, B> extends true ? [] : [never]): void;
`;
