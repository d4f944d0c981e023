import type { Tool } from '../tool.ts';
import { fromFlux } from './kustomization.ts';

export const FLUX: Tool = {
  converters: new Map([['Kustomization.kustomize.toolkit.fluxcd.io', fromFlux]]),
  read: async () => [],
};
