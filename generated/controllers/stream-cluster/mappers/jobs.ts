// This file is yours: crdsmith wrote it once, and never touches it again.
import type { JobsMapper } from '../model.gen.js';

export const jobs: JobsMapper = (job) => ({ name: job.spec.clusterName });
