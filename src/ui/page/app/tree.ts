import type { TreeNode } from '../../../api/view.ts';
import { withoutLog } from '../../../api/wording.ts';
import { h, type Content, type View } from '../dom.ts';
import { objectHref } from '../object/object-route.ts';
import { nodeRow } from '../parts.ts';
import { hrefOf } from '../route.ts';

/** In a larger tree, or a wider branch, only what is unhealthy starts open. */
const MAX_OPEN = 12;

export function treeView(nodes: readonly TreeNode[], namespace: string | undefined): View {
  const isSmall = nodes.filter(({ children }) => children.length > 0).length <= MAX_OPEN;
  const items = nodes.map((node) => {
    const { children } = node;
    const open = !isAllHealthy(node) || (isSmall && children.length <= MAX_OPEN);
    const [key, line] = [hrefOf(node), lineOf(node, namespace)];
    if (children.length === 0) return h('li', { key }, h('div.node', {}, line));
    const branch = treeView(children, node.namespace);
    return h('li', { key }, h('details', { open }, h('summary.node', {}, line), branch));
  });
  return h('ul.tree', {}, items);
}

function isAllHealthy({ health, children }: TreeNode): boolean {
  return health === 'Healthy' && children.every(isAllHealthy);
}

/** A rollout whose pods crash is Progressing until its time is up, and must not look as if all went well. */
export function statusOf(node: TreeNode): TreeNode['health'] | 'Unhealthy' {
  return node.health === 'Progressing' && hasFailure(node) ? 'Unhealthy' : node.health;
}

function hasFailure({ health, children }: TreeNode): boolean {
  return health === 'Failed' || children.some(hasFailure);
}

function lineOf(node: TreeNode, usual: string | undefined): Content {
  const { kind, name, namespace, message, role, info, created } = node;
  const label = [
    h('span.muted', {}, `${kind} `),
    h('a.object', { href: role === 'app' ? hrefOf(node) : objectHref(node) }, name),
    namespace && namespace !== usual && h('span.tag', {}, namespace),
    role === 'hook' && h('span.tag', {}, 'hook'),
    role === 'app' && h('a.aside.small', { href: objectHref(node) }, 'manifest'),
  ];
  return nodeRow(statusOf(node), label, { info, time: created, why: message && withoutLog(message) });
}
