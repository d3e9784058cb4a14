import type { HubMapper } from '../model.gen.js';

export const hub: HubMapper = ({ spec }) => ({ name: spec.value });
