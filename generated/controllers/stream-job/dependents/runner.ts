// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Desired, type Live } from 'crdsmith';
import type { Pod, StreamJob, StreamJobModel } from '../model.gen.js';

export class RunnerDependent extends Dependent<StreamJobModel, 'runner'> {
  desired(job: Live<StreamJob>): Desired<Pod> {
    return { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: job.spec.image }] } };
  }
}
