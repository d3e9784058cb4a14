import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** The runtime's layers. Each may import only those before it. */
const layers = [
  'api',
  'kinds',
  'telemetry',
  'client',
  'cache',
  'queue',
  'model',
  'relations',
  'workflow',
  'dependents',
  'controller',
  'operator',
  'testing',
];
const generatorOnly = [
  '**/generator/**',
  'esbuild',
  'handlebars',
  'openapi-typescript',
  'prettier',
  'ts-morph',
  'typescript',
  'yaml',
  'zod',
];

export default defineConfig(
  { ignores: ['lib', 'dist', '.crdsmith', 'test/release/project'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', varsIgnorePattern: '^_' }],
      '@typescript-eslint/no-empty-object-type': ['error', { allowInterfaces: 'always' }],
    },
  },
  {
    files: ['cli/**', 'generator/**', 'runtime/**', 'testkit/**', 'generated/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: 'tsconfig.json' } },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', varsIgnorePattern: '^_' }],
      '@typescript-eslint/no-empty-object-type': ['error', { allowInterfaces: 'always' }],
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      'no-restricted-properties': [
        'error',
        {
          object: 'AbortSignal',
          property: 'any',
          message: 'On Node 20 each call leaks for as long as a source signal lives.',
        },
      ],
    },
  },
  layers.map((layer, i) => ({
    files: [`runtime/${layer}/**`],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              group: [
                ...layers.slice(i + 1).map((later) => `../${later}/*`),
                ...generatorOnly.map((name) => name.replace(/^\w/, '/$&')),
              ],
              message: 'Imports run one way: see docs/architecture.md.',
            },
          ],
        },
      ],
    },
  })),
);
