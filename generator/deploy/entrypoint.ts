/**
 * The flags with which an image starts Node. V8 sizes its young generation and its pool of threads for a busy server.
 * An operator mostly waits, and does as well with a quarter less memory.
 */
export const nodeFlags: readonly string[] = ['--enable-source-maps', '--max-semi-space-size=2', '--v8-pool-size=1'];

/** The image's command. */
export const entrypoint: readonly string[] = ['node', ...nodeFlags, '/app/operator.mjs'];
