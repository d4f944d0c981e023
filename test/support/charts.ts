import { expect } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { annotated, configMap } from './manifests.ts';
import type { Objects } from './objects.ts';

/** A document of a template. An object is written as JSON, so a Go string inside it needs backticks. */
export type Template = KubeObject | string;

export const RANDOM = '{{ randAlphaNum 20 }}';

function textOf(template: Template): string {
  return typeof template === 'string' ? template : JSON.stringify(template);
}

/** The files of a chart whose one template file holds these documents. */
export function chartOf(templates: readonly Template[], name = 'shop'): Record<string, string> {
  return {
    'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
    'templates/all.yaml': templates.map(textOf).join('\n---\n'),
  };
}

export function onlyIf(condition: string, template: Template): string {
  return `{{ if ${condition} }}\n${textOf(template)}\n{{ end }}`;
}

/** Renders the object only while a `lookup` by name does not find it. */
export function unlessFound(object: KubeObject): string {
  const { apiVersion, kind, metadata } = object;
  return onlyIf(`not (lookup "${apiVersion}" "${kind}" .Release.Namespace "${metadata.name}")`, object);
}

export function helmHook(object: KubeObject, events: string, annotations: Record<string, string> = {}): KubeObject {
  return annotated(object, { 'helm.sh/hook': events, ...annotations });
}

export function kept(object: KubeObject): KubeObject {
  return annotated(object, { 'helm.sh/resource-policy': 'keep' });
}

/** A ConfigMap that shows what the chart sees of its release. */
export function releaseInfo(data: JsonMap = {}, name = 'release'): KubeObject {
  return configMap(name, {
    isInstall: '{{ .Release.IsInstall }}',
    isUpgrade: '{{ .Release.IsUpgrade }}',
    revision: '{{ .Release.Revision }}',
    ...data,
  });
}

/** Checks the live ConfigMap of `releaseInfo`. */
export async function expectRelease(
  objects: Objects,
  kind: 'install' | 'upgrade',
  revision: number,
  name = 'release',
): Promise<void> {
  expect((await objects.live(configMap(name))).data).toMatchObject({
    isInstall: String(kind === 'install'),
    isUpgrade: String(kind === 'upgrade'),
    revision: String(revision),
  });
}
