import { parseKey } from '../kube/object.js';
import type { Logger } from './log.js';

type Level = 'warn' | 'error';

interface Group {
  readonly level: Level;
  readonly example: string;
  /** Each object and message that was logged in full. */
  readonly logged: Set<string>;
  /** The objects whose lines were held back. */
  readonly objects: Set<string>;
  held: number;
}

const period = 60_000;
const linesPerGroup = 5;
const groupLimit = 20;

/** What messages have in common that differ only in their object's name, and in numbers such as ports and ids. */
function shapeOf(message: string, object: string): string {
  const { name, namespace } = parseKey(object);
  const varies = (word: string): boolean => word.includes(name) || word === namespace || /\d/.test(word);
  return message.slice(0, 500).replace(/[\w.-]+/g, (word) => (varies(word) ? '*' : word));
}

/**
 * Logs failures that may strike every primary at once, and again on each retry. In one minute it passes on five
 * different lines for each kind of message, and twenty kinds. It counts the rest, and sums them up when the minute ends.
 */
export class RepeatLog {
  readonly #log: Logger;
  readonly #groups = new Map<string, Group>();
  #timer: NodeJS.Timeout | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Logs a line about an object, or counts it. */
  write(level: Level, fields: { readonly object: string; readonly [name: string]: unknown }, message: string): void {
    this.#timer ??= setTimeout(() => this.flush(), period).unref();
    const group = this.#groupOf(level, message, fields.object);
    const line = `${fields.object} ${message}`;
    if (group.logged.size < linesPerGroup && !group.logged.has(line)) {
      group.logged.add(line);
      return this.#log[level](fields, message);
    }
    group.held++;
    group.objects.add(fields.object);
  }

  /** Sums up what has been held back, and starts afresh. */
  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const { level, example, held, objects } of this.#groups.values()) {
      if (held === 0) continue;
      const fields = { repeats: held, objects: objects.size, examples: [...objects].slice(0, 5) };
      this.#log[level](fields, `Lines held back: ${held}. Objects concerned: ${objects.size}. For example: ${example}`);
    }
    this.#groups.clear();
  }

  #groupOf(level: Level, message: string, object: string): Group {
    let shape = shapeOf(message, object);
    if (!this.#groups.has(shape) && this.#groups.size >= groupLimit) shape = '';
    let group = this.#groups.get(shape);
    if (!group) {
      group = { level, example: message, logged: new Set(), objects: new Set(), held: 0 };
      this.#groups.set(shape, group);
    }
    return group;
  }
}
