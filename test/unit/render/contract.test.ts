import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { Renderer, renderKey, type Rendered } from '../../../src/render/renderer.ts';
import { onTestFinished } from '../../support/test-end.ts';
import { ENGINES, HAS_YTT, under } from './engines.ts';
import { configMap, failureOf, folderWith, requestFor, settings, type Files, type Setting } from './rig.ts';

const AWKWARD = ['no', '007', 'a: b\n---\nkind: x', '{{ x }}', '#@ y', 'ü\u2028😀', '', 1.5, false, { '8080': [1] }];

describe.each(ENGINES.filter(({ tool }) => tool !== 'ytt' || HAS_YTT))('$name', (engine) => {
  const { files, step } = engine.good;
  const takesValues = engine.gives === undefined;
  const values = takesValues ? { v: 1 } : {};
  const render = async (changed: Files, setting: Setting = {}): Promise<Rendered> =>
    engine.renderer.render(await requestFor({ ...files, ...changed }, { template: [step], values, ...setting }));
  const withOwnValues = Object.fromEntries(
    Object.entries(step).map(([name, spec]) => [name, { ...spec, valuesFrom: [{ secretRef: { name: 'own' } }] }]),
  );

  if (takesValues) {
    test('renders its objects, and passes values unchanged', async () => {
      const { objects, skippedFiles } = await render({}, { values: { v: AWKWARD } });
      const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'out' }, v: AWKWARD };
      expect(objects).toEqual([{ manifest, origin: expect.stringMatching(/a\.yaml|kustomization|spec\.template/) }]);
      expect(skippedFiles).toEqual([]);
    });

    test("merges the step's values, spec.valuesFrom and spec.values", async () => {
      const referenced = { 'Secret/own': { a: 'v: {a: 1, b: 1, c: 1}' }, 'ConfigMap/app': { a: 'v: {b: 2, c: 2}' } };
      const setting = { referenced, valuesFrom: [{ configMapRef: { name: 'app' } }], values: { v: { c: 3 } } };
      const { objects } = await render({}, { ...setting, template: [withOwnValues] });
      expect(objects[0]?.manifest.v).toEqual({ a: 1, b: 2, c: 3 });
    });

    test("its key follows its files and its own values' Secret", async () => {
      const key = async (changed: Files, version = '1'): Promise<string> =>
        renderKey(await requestFor({ ...files, ...changed }, { template: [withOwnValues], version }));
      expect(new Set([await key({}), await key({}), await key(engine.nameless), await key({}, '2')]).size).toBe(3);
    });
  } else {
    test('refuses values', async () => {
      expect(await failureOf(render({}, { values: { v: 1 } }))).toMatchObject({ reason: 'UnusedValues' });
    });
  }

  test('keeps the objects of the step before', async () => {
    const fetch = [{ inline: { paths: { 'first.yaml': configMap('first') } } }, { inline: { paths: files } }];
    const [[name, spec] = ['', {}]] = Object.entries(step);
    const own = { [name]: { ...spec, ...Object.values(engine.at('1'))[0] } };
    const { objects } = await render({}, { fetch, template: [{ nunjucks: { paths: ['0'] } }, own] });
    expect(objects.map(({ manifest }) => manifest.metadata.name)).toEqual(['first', engine.gives ?? 'out']);
  });

  test('names the broken file, and no temporary folder', async () => {
    const [bad, words] = engine.bad;
    const failure = await failureOf(render(bad));
    expect(failure).toMatchObject({ stage: 'render', terminal: true, message: expect.stringContaining(words) });
    expect(failure.message).not.toContain(settings.cacheDir);
  });

  test('refuses an object with no name', async () => {
    expect((await failureOf(render(engine.nameless))).message).toContain('metadata.name');
  });

  test.each(['typo', '../sub', '--help'])('refuses the path %s', async (path) => {
    const failure = await failureOf(render(under('sub', files), { template: [engine.at(path)], values: {} }));
    expect(failure).toMatchObject({
      reason: 'FileNotFound',
      where: expect.stringMatching(/^spec.template\[0\].*path/),
    });
  });

  test('stops when its run is aborted', async () => {
    const request = await requestFor(files, { template: [step], values });
    await expect(engine.renderer.render({ ...request, signal: AbortSignal.abort('newer') })).rejects.toBe('newer');
  });
});

describe.each(ENGINES.filter(({ name, tool }) => tool !== undefined && name !== 'helm 3'))('$tool', (engine) => {
  const request = (): ReturnType<typeof requestFor> =>
    requestFor(engine.good.files, { template: [engine.good.step], values: { v: 1 } });
  const rendererWith = (changed: Partial<typeof settings>): Renderer => {
    const own = new Renderer({ ...settings, ...changed });
    onTestFinished(() => own.close());
    return own;
  };

  test('a missing tool is a retryable error that says how to install it', async () => {
    const failure = await failureOf(rendererWith({ toolFolders: [] }).render(await request()));
    expect(failure).toMatchObject({ reason: 'ToolNotFound', cause: `${engine.tool} is not installed` });
    expect(failure.hint).toContain('https://');
    expect(failure.terminal).toBeUndefined();
  });

  test("gets nothing of Towline's environment", async () => {
    const folder = await folderWith({});
    const script = `#!/bin/sh\nexport -p > '${folder}/seen'\nexit 1`;
    await writeFile(join(folder, engine.tool ?? ''), script, { mode: 0o755 });
    vi.stubEnv('OWN_TOKEN', 'not-for-tools');
    onTestFinished(() => void vi.unstubAllEnvs());
    await failureOf(rendererWith({ toolFolders: [folder] }).render(await request()));
    const seen = await readFile(join(folder, 'seen'), 'utf8');
    expect(seen).toMatch(/ PATH=.*no-programs/);
    expect(seen).not.toContain('OWN_TOKEN');
  });

  if (engine.tool === 'ytt' && !HAS_YTT) return;
  test('leaves no file behind', async () => {
    const cacheDir = await folderWith({});
    expect((await rendererWith({ cacheDir }).render(await request())).objects).toHaveLength(1);
    expect(await readdir(cacheDir)).toEqual([]);
  });
});
