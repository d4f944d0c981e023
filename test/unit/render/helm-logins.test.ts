import { expect, test } from 'vitest';
import type { SourceSpec } from '../../../src/api/spec/sources.ts';
import { type ChartRepository, repositoryFor } from '../../../src/render/helm/logins.ts';
import { basic, startWebServer } from '../../support/servers/web.ts';
import { chart, packaged } from './engines.ts';
import { configMap, failureOf, namesOf, render } from './rig.ts';

const login = (url: string, name: string): ChartRepository => ({ url, secretRef: { name } });
const LISTED = [login('https://example.com/', 'host'), login('https://example.com/team', 'team')];
const SOURCES: SourceSpec[] = [
  { helmChart: { name: 'a', repository: { url: 'oci://ecr.example.com/open' } } },
  { helmChart: { name: 'b', repository: { url: 'oci://ecr.example.com/own', provider: 'aws' } } },
  { helmChart: { name: 'c', repository: login('https://example.com/own', 'source') } },
];

test.each([
  ['https://example.com/team', { secretRef: { name: 'team' } }],
  ['https://Example.com:443/team/stable/', { secretRef: { name: 'team' } }],
  ['https://example.com/teams', { secretRef: { name: 'host' } }],
  ['https://example.com/team/../other', { secretRef: { name: 'host' } }],
  ['oci://ecr.example.com/libraries', { provider: 'aws' }],
  ['http://example.com/team', {}],
  ['https://example.com:8443/team', {}],
  ['https://example.com@other.example/team', {}],
])('a dependency at %s signs in with %j', (url, expected) => {
  expect(repositoryFor(url, LISTED, SOURCES)).toEqual({ url, ...expected });
});

test('a private dependency says how to give it a login, and takes that', async () => {
  const { url, files } = await startWebServer(basic('ci', 'open-sesame'));
  files.set('index.yaml', 'entries: {db: [{version: 23.07.1, urls: [db.tgz]}]}');
  files.set('db.tgz', await packaged(chart({ 'templates/a.yaml': configMap('db') }, 'db')));
  const parent = chart({}, 'c', `dependencies: [{name: db, version: "*", repository: "${url}"}]`);
  expect((await failureOf(render(parent))).hint).toContain('secretRef to the repositories of the helmTemplate');

  const template = [{ helmTemplate: { repositories: [login(url, 'login')] } }];
  const referenced = { 'Secret/login': { username: 'ci', password: 'open-sesame' } };
  expect(await namesOf(parent, { template, referenced })).toEqual(['db']);
});
