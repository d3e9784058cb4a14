import { styleText } from 'node:util';
import { pino, type DestinationStream } from 'pino';

/** The least important kind of line that is logged. `silent` logs nothing. */
export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent';

/** Writes one line at one level of a {@link Logger}. */
export interface LogMethod {
  /** Logs a message. */
  (message: string): void;
  /** Logs a message with fields. Put an error in the field `err` to log its stack. */
  (fields: object, message: string): void;
}

/**
 * A structured logger. You get one as {@link Context.log}, and can pass your own as {@link OperatorOptions.log}. A pino
 * logger fits.
 *
 * @example
 * ```ts
 * context.log.info('Publishing the page');
 * context.log.warn({ hosts: page.spec.hosts }, 'Some hosts do not resolve');
 * ```
 */
export interface Logger {
  /** Logs a detail that helps to find a fault. The built-in logger leaves these out by default. */
  debug: LogMethod;
  /** Logs something that happens in normal work. */
  info: LogMethod;
  /** Logs something that someone may have to look at. */
  warn: LogMethod;
  /** Logs a failure. */
  error: LogMethod;
  /** Makes a logger that adds these fields to every line. */
  child(fields: Record<string, unknown>): Logger;
}

/** The form of log lines: `json` for programs, or `text` for people. */
export type LogFormat = 'json' | 'text';

interface Line {
  time: string;
  level: 'debug' | 'info' | 'warn' | 'error';
  msg: string;
  controller?: string;
  object?: string;
  reconcileId?: string;
  err?: { type: string; stack?: string };
}

const colours = { debug: 'gray', info: 'green', warn: 'yellow', error: 'red' } as const;

/** Turns a JSON log line into one for people. Of a stack it leaves out Node's frames and those of packages. */
export function readable(json: string): string {
  const { time, level, msg, controller, object, reconcileId: _id, err, ...rest } = JSON.parse(json) as Line;
  const fields = Object.entries(rest).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const head = [time.slice(11, 23), styleText(colours[level], level.toUpperCase().padEnd(5)), controller, object, msg];
  const frames =
    err?.stack?.split('\n').filter((line) => /^\s+at /.test(line) && !/node_modules|[ (]node:/.test(line)) ?? [];
  const stack = frames
    .slice(0, 5)
    .map((frame) => `\n${styleText('gray', frame)}`)
    .join('');
  return `${[...head, ...fields].filter(Boolean).join(' ')}${stack}\n`;
}

/** Only these parts of an error are logged: other properties may hold a request, and so a secret. */
function serializeError(error: unknown): object {
  if (!(error instanceof Error)) return { type: typeof error, message: String(error) };
  let origin: Error = error;
  for (let depth = 0; depth < 5 && origin.cause instanceof Error; depth++) origin = origin.cause;
  return { type: origin.name, message: error.message, stack: origin.stack };
}

/** Logs to standard error: as text on a terminal, and otherwise as JSON. */
export function createLogger(
  level: LogLevel = 'info',
  format: LogFormat = process.stderr.isTTY ? 'text' : 'json',
): Logger {
  const output: DestinationStream = {
    write: (line) => process.stderr.write(format === 'text' ? readable(line) : line),
  };
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: serializeError },
    },
    output,
  );
}
