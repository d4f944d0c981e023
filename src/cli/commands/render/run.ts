import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AppSpec } from '../../../api/spec/app.ts';
import { maskedObject } from '../../../apply/diff/mask.ts';
import { MASK, redactor } from '../../../apply/redact.ts';
import { describeVarying } from '../../../render/differences.ts';
import { STACK_FILE } from '../../../render/paths.ts';
import type { RenderRequest } from '../../../render/request.ts';
import { printable } from '../../terminal.ts';
import { writeObjects } from './output-dir.ts';
import { overridesOf, type ValuesFlags } from './overrides.ts';
import { formatObjects, type Format } from './print.ts';
import { withRendering } from './rendering.ts';
import { appSubject, folderSubject, type Subject } from './subject.ts';

export interface OfflineFlags {
  name?: string;
  namespace?: string;
  engine?: 'plain' | 'nunjucks' | 'helm' | 'kustomize' | 'ytt' | 'cue' | 'stack';
  kubeVersion?: string;
  apiVersions?: string[];
}

export interface RenderFlags extends ValuesFlags, OfflineFlags {
  filename?: string[];
  local?: string;
  output: Format;
  outputDir?: string;
  redact?: boolean;
}

export async function runRender(dir: string | undefined, flags: RenderFlags): Promise<void> {
  const { outputDir } = flags;
  const overrides = await overridesOf(flags);
  const subject = await subjectOf(dir, flags);
  await withRendering(subject, async (rendering) => {
    const sources = await subject.fetch(rendering.downloads);
    const rendered = await rendering.render({ ...offlineRequest(subject, flags), sources, overrides });
    const [redact, varying] = [redactor(rendering.secretTexts), describeVarying(rendered)];
    for (const path of rendered.skippedFiles) note(`skipped ${path}, which holds no object`);
    if (rendered.objects.length === 0) note('there are no objects');
    if (varying !== undefined) note(redact(varying));
    const masking = { redact, redactName: redact, maskFor: (): string => MASK };
    const manifests = rendered.objects.map(({ manifest }) =>
      flags.redact ? maskedObject(manifest, masking) : manifest,
    );
    if (outputDir === undefined) process.stdout.write(formatObjects(manifests, flags.output));
    else await writeObjects(outputDir, manifests, flags.output);
  });
}

async function subjectOf(dir: string | undefined, flags: RenderFlags): Promise<Subject> {
  const { engine, filename = [], local, namespace } = flags;
  if (dir === undefined && filename.length > 0) return appSubject(filename, local, namespace);
  if (dir === undefined || (filename.length > 0 && !existsSync(join(dir, STACK_FILE)))) {
    throw new Error('name either a folder, as in "towline render .", or an App, as in "towline render -f app.yaml"');
  }
  if (local !== undefined) throw new Error("--local stands in for an App's source, so it needs -f");
  if (filename.length > 0) return (await import('../stack/local.ts')).instanceSubject(dir, filename, namespace);
  if (engine === 'stack') note('a folder has no address, so these definitions have an empty source');
  return folderSubject(dir);
}

/** What stands in for the cluster, and for the App's name. */
export function offlineRequest(
  subject: Subject,
  flags: OfflineFlags,
): Pick<RenderRequest, 'app' | 'cluster' | 'onlyManifests'> {
  return {
    app: { metadata: metadataOf(subject, flags), spec: withEngine(subject.spec, flags.engine) },
    cluster: { version: flags.kubeVersion, groupVersions: flags.apiVersions?.flatMap((list) => list.split(',')) },
    onlyManifests: flags.engine === 'plain',
  };
}

function metadataOf({ metadata }: Subject, { name, namespace }: OfflineFlags): Subject['metadata'] {
  return { ...metadata, name: name ?? metadata.name, namespace: namespace ?? metadata.namespace ?? 'default' };
}

/** Takes the place of the inference, so an App's own steps stand. */
function withEngine(spec: AppSpec, engine: OfflineFlags['engine']): AppSpec {
  const { template = [] } = spec;
  const decrypting = template.filter(({ sops }) => sops !== undefined);
  if (engine === 'plain') return { ...spec, template: decrypting };
  if (engine === undefined || decrypting.length < template.length) return spec;
  return { ...spec, template: [...template, { [engine === 'helm' ? 'helmTemplate' : engine]: {} }] };
}

function note(message: string): void {
  process.stderr.write(`towline: ${printable(message)}\n`);
}
