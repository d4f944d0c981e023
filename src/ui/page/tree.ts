import type { TreeNode } from '../../api/view.ts';
import { h, type Content, type View } from './dom.ts';
import { detailLine, statusIcon, timeAgo } from './parts.ts';
import { hrefOf } from './route.ts';

/** In a larger tree, or a wider branch, only what is unhealthy starts open. */
const MAX_OPEN = 12;

export function treeView(nodes: readonly TreeNode[], namespace: string | undefined): View {
  const isSmall = nodes.filter(({ children }) => children.length > 0).length <= MAX_OPEN;
  const items = nodes.map((node) => {
    const { children } = node;
    const open = !isAllHealthy(node) || (isSmall && children.length <= MAX_OPEN);
    const content =
      children.length === 0
        ? h('div.node.inline', {}, lineOf(node, namespace))
        : h(
            'details',
            { open },
            h('summary.node.inline', {}, lineOf(node, namespace)),
            treeView(children, node.namespace),
          );
    return h('li', { key: hrefOf(node) }, content);
  });
  return h('ul.tree', {}, items);
}

function isAllHealthy({ health, children }: TreeNode): boolean {
  return health === 'Healthy' && children.every(isAllHealthy);
}

function lineOf(node: TreeNode, usual: string | undefined): Content {
  const { kind, name, namespace, health, message, role, info, created } = node;
  return [
    statusIcon(health),
    h(
      'span.what',
      {},
      h('span.muted', {}, `${kind} `),
      role === 'app' ? h('a', { href: hrefOf(node) }, name) : h('b', {}, name),
      namespace && namespace !== usual && h('span.tag', {}, namespace),
      role === 'hook' && h('span.tag', {}, 'hook'),
      detailLine(message),
    ),
    h('span.info.muted.small', {}, info),
    timeAgo(created),
  ];
}
