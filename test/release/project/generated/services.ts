// This file is yours: crdsmith wrote it once, and never touches it again.
import type { ServicesContext } from 'crdsmith';

/** What `context.services` holds: database clients and the like. */
export interface Services {
  accounts: Map<string, string>;
}

/** Runs on each start. Register what has to be closed with `context.onStop`. */
export function createServices(context: ServicesContext): Services {
  context.log.debug('Creating services');
  return { accounts: new Map() };
}
