import type { Status, StatusCause } from './errors.js';
import type { Redaction } from './request.js';

// A webhook or policy can quote a Secret in any encoding, in part, or as it was before the write, so no search for its
// values can find them all. Nothing is passed on, therefore, but what is known to be harmless.

const withheld = 'its words are withheld, since they may quote the Secret';

/** The server's own refusals that name only objects, users and amounts. It puts a preface before anyone else's text. */
const harmless = [
  /^Unauthorized$/,
  /^(secrets|namespaces) "[^"]*" (not found|already exists)$/,
  /^Operation cannot be fulfilled on [sS]ecrets? "[^"]*": (the object has been modified|Precondition failed|uid mismatch).*/,
  /^secrets( "[^"]*")? is forbidden: User "[^"]*" cannot \w+ resource "secrets".*/,
  /^secrets "[^"]*" is forbidden: (exceeded quota|failed quota|status unknown for quota): .*/,
  /^secrets "[^"]*" is forbidden: unable to create new content in namespace \S+ because it is being terminated$/,
  /^secrets "[^"]*" is forbidden: cannot set (blockOwnerDeletion|an ownerRef) .*/,
];

/** The prefaces that name who refused or warned. */
const speakers = [
  /^(admission webhook "[-\w.]+" denied the request)/,
  /^Internal error occurred: (failed calling webhook "[-\w.]+")/,
  /^secrets "[^"]*" is forbidden: (ValidatingAdmissionPolicy '[-\w.]+'(?: with binding '[-\w.]+')? denied request)/,
  /^299 - "(Validation failed for ValidatingAdmissionPolicy '[-\w.]+' with binding '[-\w.]+')/,
];

/** Fixed phrases that tell what is wrong, and are repeated if they occur. */
const hints = [
  'field is immutable',
  'illegal base64 data',
  'cannot unmarshal',
  'expected string',
  'field not declared in schema',
  'too large',
  'connection refused',
  'no endpoints available',
  'deadline exceeded',
  'failed to verify certificate',
];

const reasons =
  /^(Unauthorized|Forbidden|NotFound|AlreadyExists|Conflict|Gone|Invalid|ServerTimeout|Timeout|TooManyRequests|BadRequest|MethodNotAllowed|NotAcceptable|RequestEntityTooLarge|UnsupportedMediaType|InternalError|Expired|ServiceUnavailable)$/;

const causeTexts: ReadonlyMap<string | undefined, string> = new Map([
  ['FieldValueNotFound', 'Not found'],
  ['FieldValueRequired', 'Required value'],
  ['FieldValueDuplicate', 'Duplicate value'],
  ['FieldValueInvalid', 'Invalid value'],
  ['FieldValueTypeInvalid', 'Invalid type'],
  ['FieldValueNotSupported', 'Unsupported value'],
  ['FieldValueForbidden', 'Forbidden'],
  ['FieldValueTooLong', 'Too long'],
  ['FieldValueTooMany', 'Too many'],
  ['FieldManagerConflict', 'Owned by another manager'],
  ['NamespaceTerminating', 'The namespace is being terminated'],
]);

/** What the server's own validation says about these fields quotes only them. */
const publicFields = /^(type|metadata\.(name|generateName|namespace|uid|labels|finalizers|ownerReferences))\b/;
const secretFields = ['data', 'stringData', 'type', 'immutable', 'metadata', 'name', 'labels', 'annotations'];

function speakerOf(text: string): string | undefined {
  return speakers.map((preface) => preface.exec(text)?.[1]).find(Boolean);
}

function withHints(summary: string, text: string): string {
  return [summary, ...hints.filter((hint) => text.includes(hint))].join(': ');
}

function keysOf(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [key, ...keysOf(item)]);
}

/** A webhook can write anything in place of a path, so one counts only if it is made of keys that we know. */
function knownPath(path: string | undefined, body: unknown): string | undefined {
  const known = new Set([...secretFields, ...keysOf(body)].flatMap((key) => key.split('.')));
  return path?.split(/[.[\]]/).every((part) => !part || known.has(part)) ? path : undefined;
}

function redactCause({ reason, field, message = '' }: StatusCause, foreign: boolean, body: unknown): StatusCause {
  const text = causeTexts.get(reason);
  return {
    reason: text && reason,
    field: foreign ? knownPath(field, body) : field,
    message: !foreign && publicFields.test(field ?? '') ? message : withHints(text ?? 'Refused', message),
  };
}

function redactRefusal({ reason: given = '', message: text = '', details }: Status, body: unknown): Status {
  const speaker = speakerOf(text);
  const reason = reasons.test(given) ? given : undefined;
  const causes = details?.causes?.map((cause) => redactCause(cause, !!speaker, body));
  const fields = causes?.flatMap(({ field, message }) => (field ? `${field}: ${message}` : [])).join(', ');
  let message = harmless.map((form) => form.exec(text)?.[0]).find(Boolean);
  if (fields && !speaker) message ??= fields;
  const summary = speaker ?? reason ?? 'the server refused';
  message ??= `${fields ? `${summary}: ${fields}` : withHints(summary, text)}; ${withheld}`;
  return { reason, message, details: { causes } };
}

/** Reduces what the server says about a write to a Secret to who refused, why, and at which fields. */
export function secretRedaction(action: string, body: unknown): Redaction {
  return {
    refusal: (status) => redactRefusal(status, body),
    warning: (text) => `${speakerOf(text) ?? 'something is amiss'} in the request to ${action}; ${withheld}`,
  };
}
