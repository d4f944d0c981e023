import { describe, expect, test } from 'vitest';
import { folderTree } from '../../../src/fetch/folder.ts';
import { readsRelease } from '../../../src/render/helm/release.ts';
import { renderKey, type RenderRequest } from '../../../src/render/renderer.ts';
import { Trace } from '../../../src/render/trace.ts';
import { outputOf } from '../../support/run.ts';
import { chart, HELMS, packaged, under } from './engines.ts';
import { failureOf, folderWith, HEAD, renderer, requestFor, requestForFolder, type Files } from './rig.ts';
import { KEY, stackFiles } from './stack-files.ts';

const SHOWS = `${HEAD}out: {{ with .Release }}{{ list .Revision (kindOf .Revision) .IsInstall .IsUpgrade | toJson }}{{ end }}`;
const release = { revision: 7, isUpgrade: true };
const SEEN = [7, 'int', false, true];

describe.each(HELMS)('%s', (_, helm) => {
  const seenBy = async (request: RenderRequest): Promise<unknown[]> =>
    (await helm.render(request)).objects.map(({ manifest }) => manifest.out);

  test.for([
    [1, false],
    [1, true],
    [3, false],
    [3, true],
  ] as const)('a chart sees revision %s and isUpgrade %s', async ([revision, isUpgrade]) => {
    const request = await requestFor(chart({ 'templates/a.yaml': SHOWS }), { release: { revision, isUpgrade } });
    expect(await seenBy(request)).toEqual([[revision, 'int', !isUpgrade, isUpgrade]]);
  });

  test('subcharts see the release, however they are nested', async () => {
    const deep = (name: string): Files => chart({ 'templates/z/z/z/z.yaml': `${SHOWS}\nchart: '${name}'` }, name);
    const files = {
      ...chart({}, 'c', 'dependencies: [{name: near, version: 1.0.0, repository: "file://lib"}]'),
      ...under('lib', { ...deep('near'), ...under('charts/z', deep('z')) }),
      'lib/charts/z/charts/y.tgz': await packaged({ ...deep('y'), ...under('charts/x', deep('x')) }),
    };
    expect(await seenBy(await requestForFolder(files, { release }))).toEqual([SEEN, SEEN, SEEN, SEEN]);
  });

  test('a stack instance sees the release', async () => {
    const files = {
      ...stackFiles({ postCreate: [{ directory: 'app' }] }),
      ...under('app', chart({ 'templates/a.yaml': SHOWS })),
    };
    const template = [{ stackInstance: { crd: KEY } }];
    expect(await seenBy(await requestFor(files, { template, release }))).toEqual([SEEN]);
  });

  test('a .helmignore that leaves out all subfolders does not hide the revision', async () => {
    const files = chart({ 'templates/a.yaml': SHOWS, 'templates/old/a.yaml': HEAD, '.helmignore': 'templates/*/\n' });
    expect(await seenBy(await requestFor(files, { release }))).toEqual([SEEN]);
  });

  test('files and errors are the same at every revision', async () => {
    const outcomes = [undefined, release].map(async (setting) => [
      await helm.render(await requestFor(chart({ 'templates/a.yaml': HEAD }), { release: setting })),
      await failureOf(helm.render(await requestFor(chart({ 'templates/a': '{{ .a.b }}' }), { release: setting }))),
    ]);
    expect(await outcomes[1]).toEqual(await outcomes[0]);
  });
});

test('the release is no part of the key', async () => {
  expect(await renderKey(await requestFor(chart(), { release }))).toBe(await renderKey(await requestFor(chart())));
});

describe('readsRelease', () => {
  test.for<[string, boolean]>([
    ['{{ .Release.Name }} {{ $.Release.Namespace }} {{ .Release.Service }} revisionHistoryLimit', false],
    ['{{ include "x" . | nindent 2 }} {{- template "x" $ -}} {{ if include "x" . }}{{ end }}', false],
    ['{{ include (print $.Template.BasePath "/a.yaml") . | sha256sum }}', false],
    ['{{ with .Values.a }}{{ if . }}{{ tpl (toYaml .) $ }}{{ end }}{{ end }}', false],
    ['Release notes cost 5 $ . {{/* toJson . */}} {{ "a . b" }}', false],
    ['{{ .Release.Revision }}', true],
    ['{{ if $.Release.IsUpgrade }}{{ end }}', true],
    ['{{ toJson .Release }}', true],
    ['{{ index .context "Release" }}', true],
    ['{{ toYaml . }}', true],
    ['{{ printf "}}%v" . }}', true],
    ['{{ include "x" . }}{{ . }}', true],
    ['{{ range .Values.a }}{{ $ | toJson }}{{ end }}', true],
    ['{{ with .Values.a }}{{ else }}{{ . }}{{ end }}', true],
    ['{{ define "x" }}{{ toJson . }}{{ end }}', true],
    ['{{ $root := . }}', true],
    ['{{ include "x" (dict "context" .) }}', true],
    ['{{ toJson .Subcharts.db }}', true],
  ])('of %s is %s', ([template, expected]) => {
    expect(readsRelease(template)).toBe(expected);
  });

  const isSetBy = async (request: RenderRequest): Promise<boolean> => {
    const trace = new Trace();
    await Promise.allSettled([renderer.render(request, trace)]);
    return trace.readsRelease;
  };

  test('is false for the chart that helm create writes', async () => {
    const cwd = await folderWith({});
    await outputOf('helm', ['create', 'shop'], { cwd });
    const sources = [{ revision: '', tree: folderTree(cwd), root: 'shop', mount: '' }];
    expect(await isSetBy({ ...(await requestFor({})), sources })).toBe(false);
  });

  test('is set by a value, a file, a packaged subchart, and a render that fails', async () => {
    const text = '{{ .Release.Revision }}';
    const requests = [
      requestFor(chart(), { values: { a: text } }),
      requestFor(chart({ 'files/a.conf': text })),
      requestForFolder({ ...chart(), 'charts/db.tgz': await packaged(chart({ 'templates/a.yaml': SHOWS }, 'db')) }),
      requestFor(chart({ 'templates/a.yaml': '{{ if .Release.IsInstall }}{{ fail "no" }}{{ end }}' })),
    ];
    for (const request of requests) expect(await isSetBy(await request)).toBe(true);
  });
});
