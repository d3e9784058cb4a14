// This file is yours: crdsmith wrote it once, and never touches it again.
import type { ClusterMapper } from '../model.gen.js';

export const cluster: ClusterMapper = (job) => ({ name: job.spec.clusterName });
