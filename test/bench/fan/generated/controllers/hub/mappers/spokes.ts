import type { SpokesMapper } from '../model.gen.js';

export const spokes: SpokesMapper = ({ spec }) => ({ name: spec.value });
