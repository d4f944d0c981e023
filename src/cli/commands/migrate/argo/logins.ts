import { isMap, listAt, textAt, valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { parseRepositoryUrl, repositoryOf } from '../../../../api/repository-url.ts';
import { slug } from '../../../../render/nunjucks/slug.ts';
import { isSshUrl, type Need } from '../draft.ts';

export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';
/** Where a Secret, a SealedSecret and an ExternalSecret describe the Secret. */
const SECRET_AT = [[], ['spec', 'template'], ['spec', 'target', 'template']];
const KNOWN_HOSTS = "Add the host's keys under ssh_known_hosts, from the ConfigMap argocd-ssh-known-hosts-cm.";

/** One of Argo CD's repository Secrets, whose URL the checkout shows. */
export interface Login {
  url: string;
  isPrefix: boolean;
  from: { name: string; namespace: string | undefined };
}

export function loginsAmong(objects: readonly KubeObject[]): Login[] {
  const logins = objects.flatMap((object) =>
    SECRET_AT.flatMap((path): Login[] => {
      const secret = valueAt(object, ...path);
      const type = textAt(secret, 'metadata', 'labels', SECRET_TYPE);
      const data = { ...(valueAt(secret, 'data') as JsonMap), ...(valueAt(secret, 'stringData') as JsonMap) };
      const isEncoded = path.length === 0 && textAt(secret, 'stringData', 'url') === undefined;
      const written = textAt(data, 'url') ?? '';
      const url = isEncoded ? Buffer.from(written, 'base64').toString() : written;
      const hasLogin =
        path.length > 0 || Object.keys(data).some((key) => /password|PrivateKey|Token|CertKey/.test(key));
      if (!/^repo(sitory|-creds)$/.test(type ?? '') || !hasLogin || !/^[\w.@:/-]+$/.test(url)) return [];
      const name = textAt(object, 'spec', 'target', 'name') ?? object.metadata.name;
      return [
        { url, isPrefix: type === 'repo-creds', from: { name, namespace: object.metadata.namespace ?? 'argocd' } },
      ];
    }),
  );
  return logins.sort((a, b) => Number(a.isPrefix) - Number(b.isPrefix) || b.url.length - a.url.length);
}

/** Names a Secret in each source that is known to need one, and returns those Secrets. */
export function addLogins(spec: JsonMap, logins: readonly Login[]): Need[] {
  return listAt(spec, 'fetch').flatMap((source): Need[] => {
    const git = valueAt(source, 'git');
    const holder = git ?? valueAt(source, 'helmChart', 'repository');
    const url = textAt(holder, 'url');
    if (!isMap(holder) || url === undefined) return [];
    const isSsh = git !== undefined && isSshUrl(url) && /[@:]/.test(url);
    const bare = url.replace('oci://', '');
    const { from } =
      logins.find((one) =>
        one.isPrefix ? bare.startsWith(one.url) : bare === one.url || repositoryOf(one.url) === repositoryOf(url),
      ) ?? {};
    if (from === undefined && !isSsh) return [];
    const name = from?.name ?? slug(`${parseRepositoryUrl(url).hostname}-ssh`.replaceAll('.', '-'));
    holder.secretRef = { name };
    const note = from ? KNOWN_HOSTS : `Copy sshPrivateKey from Argo CD's Secret for this repository. ${KNOWN_HOSTS}`;
    return [{ kind: 'Secret', name, from, note: isSsh ? note : undefined }];
  });
}
