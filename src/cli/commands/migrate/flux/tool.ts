import type { Tool } from '../tool.ts';
import { KUSTOMIZATION } from './kinds.ts';
import { fromFlux } from './kustomization.ts';

export const FLUX: Tool = {
  converters: new Map([[KUSTOMIZATION, fromFlux]]),
  read: async (checkout) => (await import('./read.ts')).readFlux(checkout),
};
