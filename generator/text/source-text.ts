const reserved = new Set(
  `arguments await break case catch class const continue debugger default delete do else enum eval export extends false
  finally for function if implements import in instanceof interface let new null package private protected public return
  static super switch this throw true try typeof undefined var void while with yield`.split(/\s+/),
);

/** Any text as part of a type's name. */
export function pascalCase(text: string): string {
  return text
    .split(/[^A-Za-z0-9]+/)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join('');
}

/** A name that starts with a letter, as a variable's name. `suffix` is added if the language reserves it. */
export function camelCase(name: string, suffix = ''): string {
  const camel = pascalCase(name).replace(/^[A-Z]+(?=[A-Z][a-z]|$)|^[A-Z]/, (head) => head.toLowerCase());
  return reserved.has(camel) ? camel + suffix : camel;
}

/** A string literal, quoted as Prettier would. */
export function quote(text: string): string {
  const json = JSON.stringify(text).replace(/[\u2028\u2029]/g, (x) => `\\u${x.charCodeAt(0).toString(16)}`);
  if (text.split("'").length > text.split('"').length) return json;
  return `'${json.slice(1, -1).replace(/\\.|'/g, (x) => (x === '\\"' ? '"' : x === "'" ? "\\'" : x))}'`;
}

/** A property's name, quoted only if it must be. */
export function propertyName(key: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : quote(key);
}

/** Code to put into a literal as it is. */
export class Code {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A JSON value as a TypeScript expression on one line. */
export function literal(value: unknown): string {
  if (value instanceof Code) return value.text;
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? quote(value) : String(value);
  const entries = Object.entries(value).filter(([, x]) => x !== undefined);
  const key = (name: string): string => (name === '__proto__' ? `[${quote(name)}]` : propertyName(name));
  return entries.length > 0 ? `{ ${entries.map(([name, x]) => `${key(name)}: ${literal(x)}`).join(', ')} }` : '{}';
}

/** Hands out names, each once. */
export class Names {
  readonly #taken: Set<string>;
  /** The last number that each name was given, so that thousands of namesakes do not each count from 2. */
  readonly #numbers = new Map<string, number>();

  constructor(taken: Iterable<string> = []) {
    this.#taken = new Set(taken);
  }

  has(name: string): boolean {
    return this.#taken.has(name);
  }

  /** The first of the candidates that is free, or else the last one with a number. */
  take(...candidates: string[]): string {
    let name = candidates.find((each) => !this.#taken.has(each));
    const last = candidates.at(-1)!;
    while (name === undefined || this.#taken.has(name)) {
      this.#numbers.set(last, (this.#numbers.get(last) ?? 1) + 1);
      name = `${last}${this.#numbers.get(last)}`;
    }
    this.#taken.add(name);
    return name;
  }
}
