import { appKey } from '../../../api/app.ts';
import type { FileTree } from '../../../api/files.ts';
import type { KubeObject } from '../../../api/object.ts';
import type { ObjectName } from '../../../apply/diff/compare.ts';
import type { CheckedApp } from './apps.ts';
import type { Remark } from './render/unknown.ts';
import type { Finding, Location } from './report.ts';
import { fieldIn } from './walk/locate.ts';

export function nameOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectName {
  return { apiVersion, kind, namespace, name };
}

/** Tells an App from the others of its scope. */
export function keyOf({ home, manifest }: Pick<CheckedApp, 'home' | 'manifest'>): string {
  return appKey(manifest.metadata) + (home === '' ? '' : `@${home}`);
}

export function messageOf({ where, cause, hint }: Pick<Remark, 'where' | 'cause' | 'hint'>): string {
  const text = [where, cause].filter(Boolean).join(': ');
  return hint === undefined ? text : `${text.trimEnd().replace(/\.$/, '')}. ${hint}`;
}

/** Moves a finding about a field that the API server does not know from the object's first line to that field. */
export async function atUnknownField(tree: FileTree, finding: Finding): Promise<Finding> {
  const [, field] = /(\S+): field not declared/.exec(finding.message) ?? [];
  return field === undefined ? finding : { ...finding, ...(await fieldIn(tree, finding, field, finding.object?.name)) };
}

/** A remark about an App, or about another object that is declared at `at`. `place` is the file that the remark names. */
export async function findingOf(
  tree: FileTree,
  at: Location & { label?: string; manifest?: KubeObject },
  remark: Remark,
  place?: Location,
): Promise<Finding> {
  const { level, reason, where = '', cause } = remark;
  const misspelt = /^Unrecognized keys?: "([\w-]+)"/.exec(cause)?.[1] ?? '';
  // An instance's violations each start with their field.
  const field = /^[\w.[\]]+(: \w+$)?/.exec(where || (cause.startsWith('spec.') ? cause : ''))?.[0];
  const { file, line } = place ?? (await fieldIn(tree, at, `${field ?? ''} ${misspelt}`, at.manifest?.metadata.name));
  const isOnlyPlace = place !== undefined && /^[^\s:]+(:\d+)?$/.test(where);
  return {
    level,
    reason,
    app: at.label,
    file,
    line,
    message: messageOf(isOnlyPlace ? { ...remark, where: undefined } : remark),
  };
}
