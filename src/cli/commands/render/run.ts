import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../api/failure.ts';
import { describeObject, idOf, objectKey, type RenderedObject } from '../../../api/object.ts';
import { markThatLeavesOut } from '../../../api/other-tools/hooks.ts';
import { parseAppSpec } from '../../../api/spec/app.ts';
import { foundLine } from '../../../api/wording.ts';
import { maskedObject } from '../../../apply/diff/mask.ts';
import { runsOf } from '../../../apply/hooks/marks.ts';
import { releaseNamespacesOf } from '../../../apply/plan/placement.ts';
import { MASK, redactor, secretValuesOf, type Redact } from '../../../apply/redact.ts';
import { isApp } from '../../../client/kinds.ts';
import { describeVarying } from '../../../render/differences.ts';
import { STACK_FILE } from '../../../render/paths.ts';
import type { OfflineFlags } from '../../flags.ts';
import { appFromFiles, appFromFolder, offlineRequest, type LocalApp } from '../../local/app.ts';
import { describeGiven, type LocalAnswer } from '../../local/generators.ts';
import { overridesOf } from '../../local/input.ts';
import { withLocalRenderer } from '../../local/renderer.ts';
import { fetchWithCheckout } from '../../local/sources.ts';
import { formatObjects, type Format } from '../../output/format.ts';
import { oneLine, printError } from '../../output/terminal.ts';
import { writeObjects } from './output-dir.ts';

interface RenderFlags extends OfflineFlags {
  filename?: string[];
  local?: string;
  releaseRevision: number;
  output: Format;
  outputDir?: string;
  redact?: boolean;
}

export async function runRender(dir: string | undefined, flags: RenderFlags): Promise<void> {
  const { local, outputDir, releaseRevision: revision } = flags;
  const release = { revision, isUpgrade: revision > 1 };
  const overrides = await overridesOf(flags);
  const app = await appToRender(dir, flags);
  await withLocalRenderer(app, async (renderer) => {
    const { downloader } = renderer;
    const sources = await (local === undefined
      ? app.fetch(downloader)
      : fetchWithCheckout(app.spec.fetch, local, downloader));
    const request = { ...offlineRequest(app, flags), sources, overrides, release };
    const generated = await renderer.generate(request);
    // What was found also explains a render that fails, and the render learns the secrets that must be masked in it.
    const rendered = await renderer
      .render({ ...request, generated })
      .finally(() => printAnswers(generated, redactor(renderer.secretTexts)));
    const [redact, varying] = [redactor(renderer.secretTexts), describeVarying(rendered)];
    for (const path of rendered.skippedFiles) printError(`skipped ${path}, which holds no object`);
    if (rendered.objects.length === 0) printError('there are no objects');
    for (const namespace of new Set(releaseNamespacesOf(rendered.objects))) {
      printError(`a chart's objects that name no namespace go to ${namespace}, its helmTemplate.namespace`);
    }
    if (varying !== undefined) printError(redact(varying));
    const mistakes = [...describeTwins(rendered.objects), ...rendered.objects.flatMap(mistakesInChild)];
    for (const mistake of mistakes) printError(redact(mistake));
    const values = flags.redact ? rendered.objects.flatMap(({ manifest }) => secretValuesOf(manifest)) : [];
    const masking = {
      redact: redactor([...renderer.secretTexts, ...values]),
      redactName: redact,
      maskFor: (): string => MASK,
    };
    const manifests = rendered.objects
      .filter(({ manifest }) => markThatLeavesOut(manifest) === undefined)
      .map(({ manifest }) => (flags.redact ? maskedObject(manifest, masking) : manifest));
    if (outputDir === undefined) process.stdout.write(formatObjects(manifests, flags.output));
    else await writeObjects(outputDir, manifests, flags.output);
  });
}

function printAnswers(answers: readonly LocalAnswer[], redact: Redact): void {
  for (const answer of answers) {
    const heading = answer.isGiven ? describeGiven(answer) : foundLine({ ...answer, count: answer.items.length });
    printError([heading, ...answer.items].map((line) => oneLine(redact(line))).join('\n  '));
  }
}

/** The agent takes identical objects for one. Hooks of different events may share a name. */
function describeTwins(objects: readonly RenderedObject[]): string[] {
  const firsts = new Map<string, RenderedObject>();
  return objects.flatMap((object) => {
    const { manifest, origin, releaseNamespace } = object;
    if (runsOf(object) !== undefined || markThatLeavesOut(manifest) !== undefined) return [];
    const key = `${objectKey(idOf(manifest))} ${releaseNamespace}`;
    const first = firsts.get(key) ?? object;
    firsts.set(key, first);
    if (isDeepStrictEqual(first.manifest, manifest)) return [];
    return `${describeObject(idOf(manifest))} is in ${first.origin} and differently in ${origin}, so the agent would fail with DuplicateObject`;
  });
}

/** A template's mistake in a child App would otherwise show only once the agent applies it. */
function mistakesInChild({ manifest, origin }: RenderedObject): string[] {
  try {
    if (isApp(manifest)) parseAppSpec(manifest.spec);
    return [];
  } catch (error) {
    return [oneLine(`App ${manifest.metadata.name} (${origin}) is not valid: ${messageOf(error)}`)];
  }
}

async function appToRender(dir: string | undefined, flags: RenderFlags): Promise<LocalApp> {
  const { engine, filename = [], local, namespace } = flags;
  if (dir === undefined && filename.length > 0) return appFromFiles(filename, flags);
  if (dir === undefined || (filename.length > 0 && !existsSync(join(dir, STACK_FILE)))) {
    throw new Error('name either a folder, as in "towline render .", or an App, as in "towline render -f app.yaml"');
  }
  if (local !== undefined) throw new Error("--local stands in for an App's source, so it needs -f");
  if (filename.length > 0) return (await import('../../local/stack.ts')).appFromInstance(dir, filename, namespace);
  if (engine === 'stack') printError('a folder has no address, so these definitions have an empty source');
  return appFromFolder(dir);
}
