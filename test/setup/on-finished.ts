/**
 * Takes something to do when its owner ends. Pass a test's `onTestFinished`, or `afterAll` for what a whole file shares.
 * Concurrent tests must take `onTestFinished` from their context, since the imported one cannot tell them apart.
 */
export type OnFinished = (cleanUp: () => void | Promise<void>) => unknown;

/** An `OnFinished` for scripts. What it is given must be synchronous. */
export const onExit: OnFinished = (cleanUp) => process.once('exit', () => void cleanUp());
