import fc from 'fast-check';
import { describe, expect } from 'vitest';
import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { chartOf, helmHook, kept, onlyIf, releaseInfo, unlessFound, type Template } from '../support/charts.ts';
import { GROUP, HelmPair, valuesAt, type Sides, type StepResult } from '../support/helm-pair.ts';
import {
  account,
  annotated,
  claim,
  configMap,
  deployment,
  job,
  manifest,
  podSpec,
  secret,
  widget,
  widgetCrd,
} from '../support/manifests.ts';
import { test as base } from '../support/tenant.ts';

const test = base.extend<{ newPair: (apply?: JsonMap) => Promise<HelmPair>; pair: HelmPair }>({
  newPair: async ({ newTenant }, use) =>
    use(async (apply) => {
      const tenants = { helm: await newTenant(), towline: await newTenant() };
      // The API server refuses a Pod until its namespace has this account, and Helm does not try again.
      for (const tenant of Object.values(tenants)) await tenant.live(account('default'));
      return new HelmPair(tenants, apply);
    }),
  pair: async ({ newPair }, use) => use(await newPair()),
});

/** Every upgrade sets another `step`. Helm makes a release of a render that has not changed, and Towline does not. */
const RELEASE = releaseInfo({
  step: '{{ .Values.step }}',
  name: '{{ .Release.Name }} in {{ .Release.Namespace }} by {{ .Release.Service }}',
});
/** Shows the revision that first made it, for as long as the chart reads it back. */
const PASSWORD = manifest('v1', 'Secret', 'password', {
  data: {
    made: '{{ dig `data` `made` (toString .Release.Revision | b64enc) (lookup `v1` `Secret` .Release.Namespace `password`) }}',
  },
});
const BOTH_PRE = 'pre-install,pre-upgrade';
const BOTH_POST = 'post-install,post-upgrade';

const chart = (...templates: Template[]): Record<string, string> => chartOf([RELEASE, ...templates]);
const weight = (value: number): Record<string, string> => ({ 'helm.sh/hook-weight': String(value) });
const policy = (value: string): Record<string, string> => ({ 'helm.sh/hook-delete-policy': value });
const stamped = (name: string): KubeObject => configMap(name, { revision: '{{ .Release.Revision }}' });

function pod(name: string, tag = '1'): KubeObject {
  return manifest('v1', 'Pod', name, { spec: { ...podSpec(tag), restartPolicy: 'Never' } });
}

/** The files of a subchart `cache`, which the value `cache.enabled` turns on. */
function withSubchart(files: Record<string, string>, ...templates: Template[]): Record<string, string> {
  const subchart = { ...chartOf(templates, 'cache'), 'values.yaml': 'size: small\n' };
  return {
    ...files,
    'Chart.yaml': `${files['Chart.yaml']}dependencies: [{name: cache, version: 1.0.0, condition: cache.enabled}]\n`,
    ...Object.fromEntries(Object.entries(subchart).map(([path, text]) => [`charts/cache/${path}`, text])),
  };
}

/** Checks that a step ended alike, ran the same hooks in the same order and left equal objects. */
async function expectParity(pair: HelmPair, step: Promise<Sides<StepResult>>, except?: RegExp): Promise<StepResult> {
  const { helm, towline } = await step;
  expect(towline).toEqual(helm);
  await pair.expectSameObjects(except);
  return helm;
}

/** Helm leaves the objects of hooks behind for ever. Towline deletes them at teardown, unless they are marked keep. */
async function expectParityAtUninstall(pair: HelmPair): Promise<StepResult> {
  const hookObject = /\/hook-(?!kept)/;
  const result = await expectParity(pair, pair.uninstall(), hookObject);
  expect(Object.keys((await pair.objects()).towline).filter((key) => hookObject.test(key))).toEqual([]);
  return result;
}

describe.concurrent('Helm and Towline agree on', () => {
  test('the flags and revision of a release, through upgrades and a rollback', async ({ pair }) => {
    const files = chart(
      deployment('web', '{{ .Values.step }}'),
      onlyIf('.Release.IsInstall', kept(stamped('made-once'))),
      onlyIf('.Release.IsInstall', stamped('only-at-install')),
      onlyIf('.Release.IsUpgrade', helmHook(job('hook-migrate'), 'pre-upgrade')),
      helmHook(stamped('hook-farewell'), 'pre-delete'),
    );
    await expectParity(pair, pair.deploy(files, { step: 1 }));
    const { hooks } = await expectParity(pair, pair.deploy(files, { step: 2 }));
    expect(hooks).toEqual(['hook-migrate', '(apply)']);
    await expectParity(pair, pair.deploy(files, { step: 3 }));
    await expectParity(pair, pair.rollback(2));
    await expectParity(pair, pair.deploy(files, { step: 5 }));
    expect(valuesAt(await pair.objects(), 'ConfigMap/release', 'data', 'revision')).toEqual({
      helm: '5',
      towline: '5',
    });
    await expectParityAtUninstall(pair);
  });

  test('the order of hooks by weight and then name, also from a subchart', async ({ pair }) => {
    const files = withSubchart(
      chart(
        helmHook(job('hook-last'), BOTH_PRE, weight(10)),
        helmHook(pod('hook-b-pod'), BOTH_PRE, weight(2)),
        helmHook(stamped('hook-c-map'), BOTH_PRE, weight(2)),
        helmHook(secret('hook-d-secret'), BOTH_PRE, weight(2)),
        helmHook(stamped('hook-a-map'), BOTH_PRE, weight(2)),
        helmHook(account('hook-first'), BOTH_PRE, weight(-5)),
        helmHook(stamped('hook-unweighted'), `${BOTH_PRE},${BOTH_POST}`),
        helmHook(pod('hook-test'), 'test'),
        helmHook(pod('hook-drain'), 'pre-delete', weight(1)),
        helmHook(stamped('hook-notice'), 'pre-delete'),
        helmHook(stamped('hook-cleanup'), 'post-delete'),
      ),
      helmHook(stamped('hook-cache'), BOTH_PRE, weight(1)),
    );
    const { hooks } = await expectParity(pair, pair.deploy(files, { step: 1 }));
    expect(hooks.slice(0, 3)).toEqual(['hook-first', 'hook-unweighted', 'hook-cache']);
    await expectParity(pair, pair.deploy(files, { step: 2 }));
    expect((await expectParityAtUninstall(pair)).hooks).toEqual([
      'hook-notice',
      'hook-drain',
      '(apply)',
      'hook-cleanup',
    ]);
  });

  test('the delete policies of hooks that succeed and fail', async ({ pair }) => {
    const files = chart(
      helmHook(stamped('hook-default'), BOTH_PRE),
      helmHook(stamped('hook-on-success'), BOTH_PRE, policy('before-hook-creation,hook-succeeded')),
      helmHook(stamped('hook-on-failure'), BOTH_PRE, policy('before-hook-creation,hook-failed')),
      helmHook(pod('hook-check', '{{ .Values.check }}'), BOTH_PRE, {
        ...weight(1),
        ...policy('hook-succeeded,hook-failed'),
      }),
      helmHook(pod('hook-verify', '{{ .Values.verify }}'), BOTH_POST),
    );
    const succeeds = async (values: JsonMap): Promise<boolean> =>
      (await expectParity(pair, pair.deploy(files, { check: 'ok', verify: 'ok', ...values }))).succeeded;
    expect(await succeeds({ step: 1 })).toBe(true);
    expect(await succeeds({ step: 2, verify: 'crash' })).toBe(false);
    expect(await succeeds({ step: 3, check: 'crash' })).toBe(false);
    expect(await succeeds({ step: 4 })).toBe(true);
  });

  test('an install that follows a failed one', async ({ pair }) => {
    const files = chart(helmHook(pod('hook-seed', '{{ .Values.seed }}'), 'post-install'));
    expect((await expectParity(pair, pair.deploy(files, { step: 1, seed: 'crash' }))).succeeded).toBe(false);
    const { hooks } = await expectParity(pair, pair.deploy(files, { step: 2, seed: 'ok' }), /^ConfigMap\/release$/);
    expect(hooks).toContain('hook-seed');
    // helm install --replace stores revision 2, but renders revision 1 again.
    const objects = await pair.objects();
    const { helm, towline } = valuesAt(objects, 'ConfigMap/release', 'data');
    expect(helm).toMatchObject({ revision: '1' });
    expect(towline).toEqual({ ...(helm as JsonMap), revision: '2' });
  });

  test('hooks that are not awaited, are marked keep, or are omitted by a later version', async ({ pair }) => {
    const constant = [
      helmHook(deployment('hook-unavailable', 'missing'), BOTH_PRE),
      kept(helmHook(job('hook-kept-job', '{{ .Values.step }}'), BOTH_PRE)),
    ];
    await expectParity(pair, pair.deploy(chart(...constant, helmHook(secret('hook-omitted'), BOTH_PRE)), { step: 1 }));
    await expectParity(pair, pair.deploy(chart(...constant), { step: 2 }));
    expect((await pair.objects()).towline).toHaveProperty(['Secret/hook-omitted']);
    await expectParityAtUninstall(pair);
  });

  test('removed objects and fields, kept objects and the values of a subchart', async ({ pair }) => {
    const cache = releaseInfo({ size: '{{ .Values.size }}', region: '{{ .Values.global.region }}' }, 'cache');
    const first = withSubchart(
      chart(
        annotated(configMap('settings', { a: '1', b: '2' }), { note: 'first' }),
        secret('old'),
        kept(secret('key')),
      ),
      cache,
    );
    const second = withSubchart(chart(configMap('settings', { a: '1' }), kept(configMap('data'))), cache);
    const global = { region: 'north' };
    await expectParity(pair, pair.deploy(first, { step: 1, global }));
    await expectParity(pair, pair.deploy(second, { step: 2, global, cache: { size: 'large' } }));
    await expectParity(pair, pair.deploy(second, { step: 3, global, cache: { enabled: false } }));
    await expectParityAtUninstall(pair);
    expect(Object.keys((await pair.objects()).towline).sort()).toEqual(['ConfigMap/data', 'Secret/key']);
  });

  test('what lookup and Capabilities see', async ({ pair }) => {
    await pair.create(configMap('foreign', { host: 'db.example.com' }));
    const files = chart(
      PASSWORD,
      unlessFound(helmHook(stamped('hook-made-once'), BOTH_PRE)),
      configMap('seen', {
        host: '{{ (lookup `v1` `ConfigMap` .Release.Namespace `foreign`).data.host }}',
        absent: '{{ len (lookup `v1` `ConfigMap` .Release.Namespace `absent`) }}',
        version: '{{ .Capabilities.KubeVersion.Version }}',
        served:
          '{{ .Capabilities.APIVersions.Has `policy/v1` }} {{ .Capabilities.APIVersions.Has `apps/v1/Deployment` }}',
        removed: '{{ .Capabilities.APIVersions.Has `policy/v1beta1` }}',
      }),
    );
    for (const step of [1, 2, 3]) await expectParity(pair, pair.deploy(files, { step }));
    expect(valuesAt(await pair.objects(), 'Secret/password', 'data', 'made').towline).toBe(btoa('1'));
    await expectParityAtUninstall(pair);
  });

  test("the Capabilities of a chart's own crds/ at install", async ({ pair }) => {
    const own = onlyIf(`.Capabilities.APIVersions.Has "${GROUP}/v1"`, widget(GROUP, 'conditional'));
    await expectParity(
      pair,
      pair.deploy({ ...chart(own), 'crds/a.json': JSON.stringify(widgetCrd(GROUP)) }, { step: 1 }),
    );
    expect((await pair.objects()).towline).toHaveProperty(['Widget/conditional']);
  });
});

describe.concurrent('Towline differs from Helm in that it', () => {
  test('upgrades the CRDs in crds/', async ({ pair }) => {
    const files = (version: JsonMap): Record<string, string> => ({
      ...chart(kept(widget(GROUP, 'own', { size: '{{ .Values.step }}' }))),
      'crds/a.json': JSON.stringify(widgetCrd(GROUP, version)),
    });
    const crd = /^CustomResourceDefinition\//;
    await expectParity(pair, pair.deploy(files({}), { step: 1 }));
    await expectParity(pair, pair.deploy(files({ deprecated: true }), { step: 2 }), crd);
    const key = `CustomResourceDefinition/widgets.${GROUP}`;
    expect(valuesAt(await pair.objects(), key, 'spec', 'versions')).toEqual({
      helm: [expect.not.objectContaining({ deprecated: true })],
      towline: [expect.objectContaining({ deprecated: true })],
    });
    await expectParity(pair, pair.uninstall(), crd);
  });

  test('keeps a claim, and an object that the render looked up and found', async ({ newPair }) => {
    // Nothing binds the claim here, so the App must not wait for it.
    const pair = await newPair({ wait: false });
    const guarded = unlessFound(secret('guarded'));
    await expectParity(pair, pair.deploy(chart(guarded, claim('data')), { step: 1 }));
    await expectParity(pair, pair.deploy(chart(guarded), { step: 2 }), /\/(guarded|data)$/);
    const { helm, towline } = await pair.objects();
    expect(Object.keys(towline).filter((key) => !(key in helm))).toEqual([
      'Secret/guarded',
      'PersistentVolumeClaim/data',
    ]);
  });

  test('waits for health, and so fails before the post hooks', async ({ pair }) => {
    const files = chart(job('failing', 'crash'), helmHook(stamped('hook-announce'), 'post-install'));
    expect(await pair.deploy(files, { step: 1 })).toEqual({
      helm: { succeeded: true, hooks: ['(apply)', 'hook-announce'] },
      towline: { succeeded: false, hooks: ['(apply)'] },
    });
    await pair.expectSameObjects(/\/hook-announce$/);
  });

  test('runs no hook and no Job at a rollback', async ({ pair }) => {
    const files = chart(
      job('schema-{{ .Release.Revision }}'),
      helmHook(stamped('hook-before'), 'pre-rollback'),
      helmHook(stamped('hook-after'), 'post-rollback'),
    );
    await expectParity(pair, pair.deploy(files, { step: 1 }));
    await expectParity(pair, pair.deploy(files, { step: 2 }));
    expect(await pair.rollback(1)).toEqual({
      helm: { succeeded: true, hooks: ['hook-before', '(apply)', 'hook-after'] },
      towline: { succeeded: true, hooks: ['(apply)'] },
    });
    await pair.expectSameObjects(/\/(hook-|schema-1)/);
    expect(valuesAt(await pair.objects(), 'Job/schema-1', 'kind')).toEqual({ helm: 'Job', towline: undefined });
  });
});

describe.concurrent('a random sequence', () => {
  const EVENTS = ['pre-install', 'post-install', 'pre-upgrade', 'post-upgrade', 'pre-delete', 'post-delete'];
  const HOOKS = [
    stamped('hook-map'),
    secret('hook-secret'),
    pod('hook-pod'),
    annotated(pod('hook-transient'), policy('before-hook-creation,hook-succeeded')),
  ];
  const OBJECTS: Template[] = [
    stamped('stamped'),
    configMap('sized', { '{{ .Values.size }}': 'true' }),
    PASSWORD,
    onlyIf('.Release.IsUpgrade', secret('since-upgrade')),
    onlyIf('.Release.IsInstall', kept(stamped('made-once'))),
    deployment('web', '{{ .Values.size }}'),
  ];

  const anyHook = (object: KubeObject): fc.Arbitrary<Template[]> =>
    fc
      .tuple(fc.subarray(EVENTS), fc.integer({ min: -1, max: 1 }))
      .map(([events, value]) => (events.length === 0 ? [] : [helmHook(object, events.join(), weight(value))]));
  const anyStep = fc.record({
    objects: fc.subarray(OBJECTS),
    hooks: fc.tuple(...HOOKS.map(anyHook)),
    size: fc.constantFrom('small', 'large'),
    hasCache: fc.boolean(),
    /** How many revisions to roll back after the upgrade, if there are that many. */
    back: fc.constantFrom(0, 0, 1, 2),
  });

  test.for([1, 2, 3, 4])('from seed %i gives the same objects and hooks', async (seed, { pair }) => {
    let revision = 0;
    for (const { objects, hooks, size, hasCache, back } of fc.sample(anyStep, { seed, numRuns: 4, unbiased: true })) {
      const files = withSubchart(chart(...objects, ...hooks.flat()), releaseInfo({}, 'cache'));
      await expectParity(pair, pair.deploy(files, { step: ++revision, size, cache: { enabled: hasCache } }));
      if (back > 0 && back < revision) await expectParity(pair, pair.rollback(revision++ - back));
    }
    await expectParityAtUninstall(pair);
  });
});
