import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** What a running `dev` leaves for the other commands to find. */
export interface DevRecord {
  readonly pid: number;
  readonly explainPort: number;
}

/** Where that record is. */
export function devRecordPath(root: string): string {
  return join(root, '.crdsmith', 'dev.json');
}

/** The record of this project's `dev`, if that is still running. */
export function runningDev(root: string): DevRecord | undefined {
  if (!existsSync(devRecordPath(root))) return undefined;
  try {
    const record = JSON.parse(readFileSync(devRecordPath(root), 'utf8')) as DevRecord;
    process.kill(record.pid, 0);
    return record;
  } catch {
    return undefined;
  }
}
