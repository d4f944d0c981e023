import type { KubeObject } from '../../api/object.ts';
import type { EventLine, TreeNode } from '../../api/view.ts';
import { MASK, type Redact } from '../../apply/redact.ts';
import { foreignMessagesOf, mayQuoteSecret, withoutMessages } from '../../apply/redact/foreign-text.ts';
import { objectNameOf } from './summary.ts';
import { flatten, nameKey } from './tree.ts';

export { dataWithoutCredentials } from '../../apply/redact/credentials.ts';

/** The parts of an App's status that the user's command reads from others than the agent. */
export interface Messages {
  objects: TreeNode[];
  events: EventLine[];
}

/**
 * Hides the secrets that pods, controllers and Events may quote. Without `redact`, each message that may quote one is
 * masked whole. The agent has masked its own Events, which are those about `targets` and child Apps.
 */
export function maskedMessages(
  { objects, events }: Messages,
  listed: readonly KubeObject[],
  targets: readonly KubeObject[],
  redact: Redact | undefined,
): Messages & { isIncomplete: boolean } {
  const live = new Map(listed.map((object) => [nameKey(objectNameOf(object)), object]));
  const children = flatten(objects).filter(({ role }) => role === 'app');
  const apps = new Set([...targets.map(objectNameOf), ...children].map(nameKey));
  let isIncomplete = false;
  const maskedNode = (node: TreeNode): TreeNode => {
    const object = apps.has(nameKey(node)) ? undefined : live.get(nameKey(node));
    let { message } = node;
    if (message !== undefined && object !== undefined) {
      message = redact?.(message) ?? withoutMessages(message, foreignMessagesOf(object));
      isIncomplete ||= redact === undefined && message !== node.message;
    }
    return { ...node, message, children: node.children.map(maskedNode) };
  };
  const maskedEvent = (event: EventLine): EventLine => {
    const key = nameKey(event.object);
    // Which Secrets an object uses is not known unless it was listed.
    const isHidden = (redact === undefined || !live.has(key)) && mayQuoteSecret(event) && !apps.has(key);
    isIncomplete ||= isHidden;
    return { ...event, message: isHidden ? MASK : (redact?.(event.message) ?? event.message) };
  };
  return { objects: objects.map(maskedNode), events: events.map(maskedEvent), isIncomplete };
}
