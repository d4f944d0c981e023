import type { Tool } from '../tool.ts';
import { fromArgo } from './application.ts';

export const ARGO: Tool = {
  converters: new Map([['Application.argoproj.io', fromArgo]]),
  read: async (checkout) => (await import('./read.ts')).readArgo(checkout),
};
