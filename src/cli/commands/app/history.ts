import type { App } from '../../../api/app.ts';
import type { KubeObject } from '../../../api/object.ts';
import type { PastDeploy } from '../../../api/view.ts';
import { shortImages, shortRevision, spanOf } from '../../../api/wording.ts';
import { pastDeploysOf } from '../../../app/history.ts';
import { readRender, type StoredRender } from '../../../app/storage/stored-render.ts';
import { maskedObject } from '../../../apply/diff/mask.ts';
import { MASK, redactor, secretValuesOf } from '../../../apply/redact.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { withApp } from '../../cluster/target.ts';
import type { NamespaceFlags } from '../../flags.ts';
import { formatObject, formatObjects, type Format } from '../../output/format.ts';
import { Columns, paintFor, type Cell, type Colour } from '../../output/terminal.ts';
import { readRenderWithSecrets } from '../diff/live-secrets.ts';

const COLOURS: Record<PastDeploy['result'], Colour> = { Succeeded: 'green', Failed: 'red', Unfinished: 'yellow' };

interface HistoryFlags extends NamespaceFlags {
  showSecrets?: boolean;
  output?: Format;
}

export async function runHistory(reference: string, number: number | undefined, flags: HistoryFlags): Promise<void> {
  if (flags.showSecrets && number === undefined) throw new Error('--show-secrets needs the number of a deploy');
  await withApp(reference, flags, async (app, cluster) => {
    if (number === undefined) return printDeploys(app, await withCommits(cluster.client, app), flags.output);
    const stored = await (flags.showSecrets
      ? readRenderWithSecrets(cluster, app, number)
      : readRender(cluster.client, app, { number }));
    const manifests = flags.showSecrets ? stored.objects.map(({ manifest }) => manifest) : maskedManifests(stored);
    process.stdout.write(formatObjects(manifests, flags.output ?? 'yaml'));
  });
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
    return { ...deploy, commit: (await readRender(client, app, deploy).catch(() => undefined))?.commit };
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
  ];
  const rows = deploys.map(({ number, revision, result, time, commit, ...deploy }, index): Cell[] => [
    String(number ?? '-'),
    shortRevision(revision),
    ...(hasImages ? [shortImages(deploy.images) || '-'] : []),
    { text: result, colour: COLOURS[result] },
    spanOf(Date.now() - Date.parse(time)),
    commit?.author ?? '-',
    commit?.subject ?? '-',
    [
      deploy.reason,
      deploy.promotedByHand && 'promoted by hand',
      deploy.rollbackTo && `rollback to ${deploy.rollbackTo}`,
      number === undefined ? 'nothing applied' : !deploy.stored && 'not stored',
      number !== undefined && deploys.slice(index + 1).some((older) => older.number === number) && 'same objects',
      number !== undefined && number === app.status?.hold?.number && 'held',
    ]
      .filter(Boolean)
      .join(', '),
  ]);
  console.log(new Columns(paintFor(process.stdout)).lines([headings, ...rows]).join('\n'));
}
