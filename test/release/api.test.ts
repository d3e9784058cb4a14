import { format } from 'prettier';
import { expect, test } from 'vitest';
import { configJsonSchema } from '../../generator/input/json-schema.js';
import { apiReport } from './api-report.js';

// A difference here is a change to what is promised. If it only adds, accept it with `npm run api`.
test('the public API is as reported', async () => {
  await expect(apiReport()).toMatchFileSnapshot('api.txt');
});

test('the JSON Schema of operator.yaml is as shipped', async () => {
  await expect(
    await format(JSON.stringify(configJsonSchema()), { parser: 'json', printWidth: 120 }),
  ).toMatchFileSnapshot('../../operator.schema.json');
});
