import { parentPort, workerData } from 'node:worker_threads';
import { typeErrors } from './type-check.js';

parentPort?.postMessage(typeErrors(workerData as string));
