import { format } from 'prettier';
import { expect, test } from 'vitest';
import { configJsonSchema } from '../../generator/input/json-schema.js';

test('the JSON Schema of operator.yaml is up to date: `npm run api` rewrites it', async () => {
  await expect(
    await format(JSON.stringify(configJsonSchema()), { parser: 'json', printWidth: 120 }),
  ).toMatchFileSnapshot('../../operator.schema.json');
});
