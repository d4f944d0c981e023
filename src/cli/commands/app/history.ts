import type { App } from '../../../api/app.ts';
import { describeCauses } from '../../../api/cause-wording.ts';
import type { KubeObject } from '../../../api/object.ts';
import type { PastDeploy } from '../../../api/view.ts';
import { shortImages, shortRevision, spanOf } from '../../../api/wording.ts';
import { pastDeploysOf } from '../../../app/history.ts';
import { cleanCommit } from '../../../app/status/text.ts';
import { readRender, type StoredRender } from '../../../app/storage/stored-render.ts';
import { maskedObject } from '../../../apply/diff/mask.ts';
import type { Report } from '../../../apply/diff/report.ts';
import { MASK, redactor, secretValuesOf } from '../../../apply/redact.ts';
import { compareDeploys } from '../../../client/changes.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { withApp } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { formatObject, formatObjects, type Format } from '../../output/format.ts';
import { Columns, paintFor, type Cell, type Colour } from '../../output/terminal.ts';
import { readRenderWithSecrets } from '../diff/live-secrets.ts';
import { markdownOf } from '../diff/markdown.ts';
import { textOf } from '../diff/text.ts';

const COLOURS: Record<PastDeploy['result'], Colour> = { Succeeded: 'green', Failed: 'red', Unfinished: 'yellow' };

interface HistoryFlags extends NamespaceFlags {
  showSecrets?: boolean;
  diff?: boolean;
  output?: Format | 'markdown';
}

export async function runHistory(reference: string, number: number | undefined, flags: HistoryFlags): Promise<void> {
  const { diff, showSecrets, output } = flags;
  if ((diff || showSecrets) && number === undefined) {
    throw new Error(`${diff ? '--diff' : '--show-secrets'} needs the number of a deploy`);
  }
  if (output === 'markdown' && !diff) throw new Error('-o markdown needs --diff');
  const format = output === 'markdown' ? undefined : output;
  await withApp(reference, flags, async (app, cluster) => {
    if (number === undefined) return printDeploys(app, await withCommits(cluster.client, app), format);
    if (diff) return printDiff(await compareDeploys(cluster.client, app, number), output);
    const stored = await (showSecrets
      ? readRenderWithSecrets(cluster, app, number)
      : readRender(cluster.client, app, { number }));
    const manifests = showSecrets ? stored.objects.map(({ manifest }) => manifest) : maskedManifests(stored);
    process.stdout.write(formatObjects(manifests, format));
  });
}

function printDiff(report: Report, output: HistoryFlags['output']): void {
  if (output === undefined) process.stdout.write(textOf(report, paintFor(process.stdout)));
  else process.stdout.write(output === 'markdown' ? markdownOf(report) : formatObject(report, output));
}

function maskedManifests({ objects, secretTexts }: StoredRender): KubeObject[] {
  const manifests = objects.map(({ manifest }) => manifest);
  const redact = redactor([...secretTexts, ...manifests.flatMap(secretValuesOf)]);
  const masking = { redact, redactName: redactor(secretTexts), maskFor: () => MASK };
  return manifests.map((manifest) => maskedObject(manifest, masking));
}

/** Adds the commit of each unfinished deploy from its stored render, if the user may read that. */
function withCommits(client: KubeClient, app: App): Promise<PastDeploy[]> {
  const withCommit = async (deploy: PastDeploy): Promise<PastDeploy> => {
    if (deploy.commit !== undefined || deploy.result !== 'Unfinished') return deploy;
    const render = await readRender(client, app, deploy).catch(() => undefined);
    return { ...deploy, commit: render && cleanCommit(render.commit, redactor(render.secretTexts)) };
  };
  return Promise.all(pastDeploysOf(app).map(withCommit));
}

function printDeploys(app: App, deploys: readonly PastDeploy[], format: Format | undefined): void {
  if (format !== undefined) return void process.stdout.write(formatObject(deploys, format));
  if (deploys.length === 0) return console.error('The App has no deploys yet.');
  const hasImages = deploys.some(({ images }) => images !== undefined);
  const headings = [
    'NUMBER',
    'REVISION',
    ...(hasImages ? ['IMAGE'] : []),
    'RESULT',
    'AGE',
    'AUTHOR',
    'SUBJECT',
    'NOTE',
    'CAUSE',
  ];
  const rows = deploys.map(({ number, revision, result, time, commit, ...deploy }): Cell[] => [
    String(number ?? '-'),
    shortRevision(revision),
    ...(hasImages ? [shortImages(deploy.images) || '-'] : []),
    { text: result, colour: COLOURS[result] },
    spanOf(Date.now() - Date.parse(time)),
    commit?.author ?? '-',
    commit?.subject ?? '-',
    [
      deploy.reason,
      deploy.failedFirst && `retried after ${deploy.failedFirst}`,
      deploy.promotedByHand && 'promoted by hand',
      deploy.rollbackTo && `rollback to ${deploy.rollbackTo}`,
      deploy.objectsOf && `same objects as ${deploy.objectsOf}`,
      number === undefined ? !deploy.objectsOf && 'nothing applied' : !deploy.stored && 'not stored',
      number !== undefined && number === app.status?.hold?.number && 'held',
    ]
      .filter(Boolean)
      .join(', '),
    describeCauses(deploy.causes, revision),
  ]);
  console.log(new Columns(paintFor(process.stdout)).lines([headings, ...rows]).join('\n'));
}
