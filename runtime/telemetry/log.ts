import { styleText } from 'node:util';
import { pino, type DestinationStream } from 'pino';

/** How much is logged. */
export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent';

/** Writes one line. Put an error in the field `err` to log its stack. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** A structured logger. A pino logger fits. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  /** A logger that adds these fields to every line. */
  child(fields: Record<string, unknown>): Logger;
}

/** The form of log lines. */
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
