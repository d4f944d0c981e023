import type { Field } from '../../field.ts';
import { unlessEmpty } from '../../draft.ts';
import { absent, filter, joined, matches, slugged } from './code.ts';
import { each, only, withValues, type GeneratorConverter } from './loop.ts';

/** For each forge, the URL of the repository that its settings name. */
const URLS: Readonly<Record<string, (forge: Field) => string>> = {
  github: (forge) => `${hostOf(forge, 'https://github.com').replace('//api.', '//')}/${ownerAndName(forge)}`,
  gitea: (forge) => `${hostOf(forge, '')}/${ownerAndName(forge)}`,
  gitlab(forge) {
    const project = forge.at('project').requiredText();
    if (/^\d+$/.test(project)) throw new Error(`${forge.at('project').name} is an id. Write the project's path.`);
    if (forge.at('pullRequestState').text() !== 'opened')
      forge.at('pullRequestState').note('is taken as opened', forge.at('pullRequestState').isSet);
    return `${hostOf(forge, 'https://gitlab.com')}/${project}`;
  },
};

export const fromPullRequests: GeneratorConverter = (spec, set, outer) => {
  const [provider, urlOf] = Object.entries(URLS).find(([name]) => spec.at(name).isSet) ?? [];
  if (provider === undefined || urlOf === undefined)
    throw new Error(`${spec.name} converts only for GitHub, GitLab and Gitea`);
  const forge = spec.at(provider);
  const url = urlOf(forge);
  if (url.includes('{{')) throw new Error(`${forge.name} has a parameter, but a parent polls a fixed repository`);
  const secret = forge.at('tokenRef', 'secretName').text() ?? forge.at('appSecretName').text();
  const key = forge.at('tokenRef', 'key').text();
  if (secret !== undefined) {
    const from = { name: secret, namespace: set.namespace };
    set.needs.push({ kind: 'Secret', name: secret, from, keys: key === undefined ? undefined : { token: key } });
  }
  const [request, targetPath] = [set.name('pullRequest'), set.name('pullRequests')];
  const labels = unlessEmpty(
    forge
      .at('labels')
      .items()
      .map((label) => label.text()),
  );
  set.valuesFrom.push({ pullRequests: { provider, url, secretRef: secret && { name: secret }, labels, targetPath } });
  spec.note('now leaves out pull requests from forks, unless you set allowForks');

  const alternatives = spec
    .at('filters')
    .items()
    .map((one) => {
      const patterns = ['branch', 'title'].map((name) => [name, one.at(`${name}Match`).text()] as const);
      const conditions = patterns.flatMap(([name, pattern]) =>
        pattern === undefined ? [] : matches(`${request}.${name}`, pattern),
      );
      return conditions.length > 0 ? joined(conditions, 'and') : 'true';
    });
  const fields = {
    ...Object.fromEntries(['title', 'branch', 'author', 'labels'].map((name) => [name, `${request}.${name}`])),
    number: filter(`${request}.number`, 'string'),
    branch_slug: slugged(`${request}.branch`, 50),
    ...Object.fromEntries(['target_branch', 'target_branch_slug'].map((name) => [name, absent([name])])),
    head_sha: `${request}.commit`,
    head_short_sha: filter(`${request}.commit`, 'trunc', '8'),
    head_short_sha_7: filter(`${request}.commit`, 'trunc', '7'),
  };
  const tags = [
    each(request, `values.${targetPath}`),
    ...only(alternatives.length > 0 ? [joined(alternatives, 'or')] : []),
  ];
  return withValues({ tags, layers: [{ fields }] }, spec, set, outer);
};

function hostOf(forge: Field, fallback: string): string {
  return (forge.at('api').text() ?? fallback).replace(/(\/api\/v\d)?\/?$/, '');
}

function ownerAndName(forge: Field): string {
  return `${forge.at('owner').requiredText()}/${forge.at('repo').requiredText()}`;
}
