// Argo CD's settings for all Applications, as its ConfigMaps, its chart's values or its Deployments have them.
import { textAt } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import type { Note } from '../field.ts';
import type { Repository } from './repository.ts';

const POLICY =
  /(?:applicationsetcontroller\.policy["']?\s*[:=]|APPLICATIONSET_CONTROLLER_POLICY["']?\s+value:|--policy["']?(?:=|\s+-))\s*["']?(create-(?:only|update|delete))/;
const OVERRIDE =
  /(enable\.policy\.override["']?\s*[:=]|ENABLE_POLICY_OVERRIDE["']?\s+value:)\s*["']?true|--enable-policy-override(?!=false)/;
const COMMENT = /^[ \t]*#.*/gm;
/** The settings that no App takes over, each with what to do about that. */
const LOST: readonly [RegExp, string][] = [
  [
    /\b(resource\.customizations\.ignoreDifferences)\.[\w.*-]+["']?:/,
    "List those fields in each App's ignoreFields, or a deploy overwrites them",
  ],
  [/\b(resource\.customizations\.health)\.[\w.*-]+["']?:/, "Write those checks into each App's healthChecks"],
  [/\b(resource\.customizations)["']?:/, 'Give each App the ignoreFields and healthChecks that it needs'],
  [/\b(resource\.(?:ex|in)clusions)["']?:/, 'An App deploys every kind that its source has'],
];

export interface Settings {
  /** The ApplicationSet controller's policy, unless that is `sync`. */
  policy: string | undefined;
  allowsOverride: boolean;
  notes: Note[];
}

export function settingsOf(texts: ReadonlyMap<string, string>): Settings {
  const files = [...texts].map(([path, text]) => ({ path, text: text.replace(COMMENT, '') }));
  const notes = LOST.flatMap(([pattern, advice]): Note[] => {
    const file = files.find(({ text }) => pattern.test(text));
    if (file === undefined) return [];
    const field = `Argo CD's setting ${pattern.exec(file.text)?.[1]} in ${file.path}`;
    return [{ field, text: `is left out, for all Applications. ${advice}.`, pauses: false }];
  });
  return {
    policy: files.map(({ text }) => POLICY.exec(text)?.[1]).find(Boolean),
    allowsOverride: files.some(({ text }) => OVERRIDE.test(text)),
    notes,
  };
}

/** Which of create, update and delete the controller does for an ApplicationSet. */
export function applicationsSyncOf(set: KubeObject, { settings }: Repository): string {
  const own = textAt(set, 'spec', 'syncPolicy', 'applicationsSync');
  return (settings.allowsOverride ? (own ?? settings.policy) : (settings.policy ?? own)) ?? 'sync';
}
