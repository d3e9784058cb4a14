import { randomUUID } from 'node:crypto';

const [quote, backslash, letterU, letterD] = Buffer.from('"\\ud');
const afterValue = Buffer.from(',}]');

/** The place of the quote that ends the string opened at `open`. */
function endOfString(bytes: Buffer, open: number): number {
  for (let end = open; ;) {
    end = bytes.indexOf(quote!, end + 1);
    if (end < 0) throw new SyntaxError('A string has no end');
    let backslashes = 0;
    while (bytes[end - backslashes - 1] === backslash) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
}

/** Whether this is the middle of a character, or may be the second half of an escaped surrogate pair. */
function continues(bytes: Buffer, at: number): boolean {
  return bytes[at] === backslash ? (bytes[at + 2]! | 0x20) === letterD : (bytes[at]! & 0xc0) === 0x80;
}

/** Decodes what stands between two quotes. It resolves the escapes piece by piece, over the bytes already read. */
function decode(bytes: Buffer, pieceLength: number): string {
  let length = 0;
  for (let from = 0, to = 0; from < bytes.length; from = to) {
    while (to < bytes.length && (to < from + pieceLength || continues(bytes, to)))
      to += bytes[to] !== backslash ? 1 : bytes[to + 1] === letterU ? 6 : 2;
    length += bytes.write(JSON.parse(`"${bytes.toString('utf8', from, to)}"`) as string, length, to - length);
  }
  return bytes.toString('utf8', 0, length);
}

/**
 * Parses JSON from bytes, which it overwrites, without making one large string of them. V8 frees large strings late:
 * the texts of a list's ConfigMaps would pile up to more than the ConfigMaps themselves take. So each long string is
 * decoded alone, straight into its final form, and a marker stands for it in the rest.
 */
export function parseLargeJson(bytes: Buffer, long = 16_384): unknown {
  if (bytes.length <= 4 * long) return JSON.parse(bytes.toString());
  const strings = new Map<unknown, string>();
  let rest = '';
  let from = 0;
  for (let open, end = -1; (open = bytes.indexOf(quote!, end + 1)) >= 0;) {
    end = endOfString(bytes, open);
    if (end - open <= long || !afterValue.includes(bytes[end + 1] ?? 0)) continue;
    const marker = randomUUID();
    strings.set(marker, decode(bytes.subarray(open + 1, end), long));
    rest += bytes.toString('utf8', from, open + 1) + marker;
    from = end;
  }
  rest += bytes.toString('utf8', from);
  return JSON.parse(rest, strings.size > 0 ? (_, value: unknown) => strings.get(value) ?? value : undefined);
}
