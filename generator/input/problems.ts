/** Something wrong with the user's input. */
export interface Problem {
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  readonly message: string;
}

function format({ file, line, message }: Problem): string {
  return file ? `${file}${line ? `:${line}` : ''}: ${message}` : message;
}

/** A failure that the user can fix. The command prints its message, without a stack. */
export class UserError extends Error {
  override readonly name: string = 'UserError';

  constructor(problems: string | readonly Problem[]) {
    super(typeof problems === 'string' ? problems : [...new Set(problems.map(format))].join('\n'));
  }
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const next = [i];
    for (let j = 1; j <= b.length; j++)
      next[j] = Math.min(row[j]! + 1, next[j - 1]! + 1, row[j - 1]! + Number(a[i - 1] !== b[j - 1]));
    row = next;
  }
  return row[b.length]!;
}

/** ` Did you mean "x"?` if one of the choices is close to a word, and otherwise the fallback. */
export function didYouMean(word: string, choices: Iterable<string>, fallback = ''): string {
  const typed = word.slice(0, 100).toLowerCase();
  const [best] = [...choices]
    .map((choice) => ({ choice, cost: distance(typed, choice.toLowerCase()) }))
    .sort((a, b) => a.cost - b.cost);
  return best && best.cost <= Math.max(2, typed.length / 4) ? ` Did you mean "${best.choice}"?` : fallback;
}
