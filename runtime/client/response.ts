import type { IncomingMessage } from 'node:http';
import { isFields } from '../api/json.js';
import { ApiError, type Status } from './errors.js';
import type { Request } from './request.js';

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may be part of a Secret.
    throw new Error('the response is not JSON');
  }
}

function refusal(request: Request, response: IncomingMessage, text: string): ApiError {
  let status: Status = { message: text.trim().slice(0, 200) || response.statusMessage };
  try {
    const body = parse(text);
    if (isFields(body)) status = body;
  } catch {
    // A proxy in front of the server answers in its own format.
  }
  const redact = (words?: string): string | undefined => words && (request.redact?.(words) ?? words);
  const details = {
    causes: status.details?.causes?.map((cause) => ({ ...cause, message: redact(cause.message) })),
    retryAfterSeconds: Number(response.headers['retry-after']) || status.details?.retryAfterSeconds,
  };
  return new ApiError(request.action, {
    code: response.statusCode,
    reason: status.reason,
    message: redact(status.message),
    details,
  });
}

/** Hands over each line of a response, until that is destroyed. */
function readLines(response: IncomingMessage, receive: (value: unknown) => void, fail: (error: Error) => void): void {
  let start = '';
  response.setEncoding('utf8').on('data', (chunk: string) => {
    let from = 0;
    try {
      for (let end; !response.destroyed && (end = chunk.indexOf('\n', from)) >= 0; from = end + 1) {
        receive(parse(start + chunk.slice(from, end)));
        start = '';
      }
    } catch (error) {
      fail(error as Error);
    }
    start += chunk.slice(from);
  });
}

/** Reads a response to its end. `done` gets the parsed body, or nothing after a stream. A refusal is an `ApiError`. */
export function readResponse(
  request: Request,
  response: IncomingMessage,
  done: (body?: unknown) => void,
  fail: (error: Error) => void,
): void {
  const { stream } = request;
  const refused = response.statusCode! >= 300;
  response.on('error', fail);
  if (stream && !refused) {
    stream.opened();
    readLines(response, stream.line, fail);
    return void response.on('end', done);
  }
  const chunks: Buffer[] = [];
  response.on('data', (chunk: Buffer) => chunks.push(chunk));
  response.on('end', () => {
    const text = Buffer.concat(chunks).toString();
    try {
      if (refused) throw refusal(request, response, text);
      done(parse(text));
    } catch (error) {
      fail(error as Error);
    }
  });
}
