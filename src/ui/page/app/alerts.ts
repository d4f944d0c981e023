// What an App's page says first: what is wrong, or what the App waits for.
import type { Alert, Detail, PastDeploy, Summary, TreeNode } from '../../../api/view.ts';
import { splitLog } from '../../../api/wording.ts';
import { h, type Content, type View } from '../dom.ts';
import { commitLine, messageOf } from '../fleet/fleet-parts.ts';
import { logsLink } from '../object/object-route.ts';
import { icon, logTail, withTimes } from '../parts.ts';

export function alertViews({ alerts, objects, history }: Detail, summary: Summary): Content {
  const { state } = summary;
  // The failure of a deploy stands after its rollback has succeeded.
  const last = history.find(({ rollbackTo, result }) => rollbackTo === undefined || result !== 'Succeeded');
  const commitIf = (result: PastDeploy['result']): Content =>
    last?.result === result && commitLine({ ...last, ...last.commit });
  const views = alerts.map((alert) => alertView(alert, alert.title.startsWith('Failed') && commitIf('Failed')));
  const text = messageOf(summary);
  if (state === 'Progressing' || state === 'Deleting') {
    const body = [h('h2', {}, state), state === 'Progressing' && commitIf('Unfinished'), h('p', {}, text)];
    return [
      views,
      h('section.alert.busy', { role: 'status' }, icon('spinner'), h('div', {}, body, logOf(text, objects))),
    ];
  }
  return state === 'Ready' || alerts.length > 0 ? views : alertView({ tone: 'notice', title: text, lines: [] });
}

/** The log of the object that `text` is about. The App's own description has it only on one line. */
function logOf(text: string, objects: readonly TreeNode[]): Content {
  for (const node of objects) {
    const [words, log] = splitLog(node.message ?? '');
    if (log && text.includes(words)) return [logTail(log), node.role !== 'app' && logsLink(node)];
  }
  return undefined;
}

function alertView({ tone, title, lines, command, logsOf }: Alert, commit?: Content): View {
  const isFailure = tone === 'failure';
  const paragraphs = lines.map((line) => {
    const [text, log] = splitLog(line);
    if (isFailure) return [h('p', {}, text), log && logTail(log)];
    return text.startsWith(' ') ? h('p.item.small', {}, text.trim()) : h('p', {}, withTimes(text));
  });
  const next = [logsOf && logsLink(logsOf), command && h('code.command.box', {}, command)];
  const body = h('div', {}, h('h2', {}, isFailure ? title : withTimes(title)), commit, paragraphs, next);
  if (isFailure) return h('section.alert.bad', { role: 'alert' }, icon('warning'), body);
  return h('section.alert.wait', { role: 'status' }, icon('clock'), body);
}
