import { ARGO } from './argo/tool.ts';
import { FLUX } from './flux/tool.ts';
import { KAPP } from './kapp/tool.ts';
import type { Tool } from './tool.ts';

export const TOOLS: readonly Tool[] = [FLUX, ARGO, KAPP];

export const CONVERTERS = new Map(TOOLS.flatMap(({ converters }) => [...converters]));

/** These namespaces are usually deleted when the old tool is uninstalled. */
export const TOOL_NAMESPACES: readonly string[] = ['flux-system', 'argocd', 'kapp-controller'];
