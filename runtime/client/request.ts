/** One call to the API server. */
export interface Request {
  readonly method: string;
  readonly path: string;
  /** Completes "Cannot ..." in an error, such as `get ConfigMap default/a`. */
  readonly action: string;
  readonly body?: string | undefined;
  readonly contentType?: string | undefined;
  readonly accept?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly timeout?: number | undefined;
  /** Runs before each try, and throws to stop it. */
  readonly guard?: (() => void) | undefined;
  /** Removes secret values from the server's words. */
  readonly redact?: ((text: string) => string) | undefined;
  /** Receives a successful response line by line, in place of a parsed body. */
  readonly stream?: { readonly opened: () => void; readonly line: (value: unknown) => void };
}
