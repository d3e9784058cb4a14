import { describe, expect, test } from 'vitest';
import { ApiError, ConnectionError } from '../../runtime/client/errors.js';
import { isRefusal, fallbackReport, withFieldNamed } from '../../runtime/reconcile/status/refused-status.js';
import type { Report } from '../../runtime/reconcile/status/status-update.js';
import { shop } from './fixtures/shop.js';

const answer = (code: number, message = '', ...fields: string[]) =>
  new ApiError('patch shops/status', { code, message, details: { causes: fields.map((field) => ({ field })) } });

const report: Report = {
  seen: shop,
  status: { phase: 'Open', endpoint: { host: 'books', port: -1 }, catalogue: 'x'.repeat(100) },
  ready: { type: 'Ready', status: 'True', reason: 'Reconciled' },
  complete: true,
};

test.for([answer(400), answer(403), answer(413), answer(422), answer(500, 'etcdserver: request is too large')])(
  'a smaller status may succeed after $code',
  (error) => expect(isRefusal(error)).toBe(true),
);

test.for([
  answer(404),
  answer(409),
  answer(429),
  answer(500, 'etcdserver: leader changed'),
  new ConnectionError('cut'),
])('the status is not to blame for $message', (error) => expect(isRefusal(error)).toBe(false));

test('a status that is too large is reported with its largest field, and any other error as it is', () => {
  const invalid = answer(422);
  expect(withFieldNamed(answer(413), report)).toHaveProperty(
    'message',
    expect.stringContaining('status.catalogue has'),
  );
  expect(withFieldNamed(invalid, report)).toBe(invalid);
});

describe('in place of a refused status', () => {
  const invalid = answer(422, 'must be positive', 'status.endpoint.port');

  test("none of the author's fields is written, and none removed", () => {
    expect(fallbackReport(report, invalid, {})).toEqual({ seen: shop, status: undefined, complete: false });
  });

  test('required fields are written, without the parts that the server refused', () => {
    expect(fallbackReport(report, invalid, { required: ['phase', 'endpoint'] }).status).toEqual({
      phase: 'Open',
      endpoint: { host: 'books' },
    });
  });

  test('a required field that is stored already is left as it is', () => {
    const seen = { ...shop, status: { phase: 'Closed' } };
    expect(fallbackReport({ ...report, seen }, invalid, { required: ['phase'] }).status).toBeUndefined();
  });
});
