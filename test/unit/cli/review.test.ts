import { expect, test } from 'vitest';
import type { JsonMap } from '../../../src/api/json.ts';
import type { KubeObject } from '../../../src/api/object.ts';
import { reportOf, type PlannedChange, type ReportedObject } from '../../../src/apply/diff/report.ts';
import { githubOf } from '../../../src/cli/commands/check/github.ts';
import { markdownOf } from '../../../src/cli/commands/check/markdown.ts';
import type { AppChange, CheckReport, Finding } from '../../../src/cli/commands/check/report.ts';
import { MAX_MARKDOWN_LENGTH } from '../../../src/cli/output/markdown.ts';
import { binding, configMap, manifest, role, withMetadata } from '../../support/manifests.ts';

type Pair = [before: KubeObject | undefined, after: KubeObject | undefined];

function reported(pairs: readonly Pair[], secretTexts: string[] = []): ReportedObject[] {
  const changes = pairs.map(([before, after]): PlannedChange => {
    const action = before === undefined ? 'create' : after === undefined ? 'prune' : 'change';
    return { action, object: after ?? before ?? configMap(''), before, after, pending: true };
  });
  return reportOf({ title: '', changes, notes: [], secretTexts }).objects;
}

function checkOf(apps: Partial<AppChange>[], findings: Finding[] = []): CheckReport {
  const changed = apps.map((app): AppChange => ({ app: 'a/shop', action: 'change', objects: [], notes: [], ...app }));
  return {
    apps: [],
    findings,
    sandbox: false,
    changes: { base: 'main', commit: '', summary: { prune: 1 }, apps: changed },
  };
}

const custom = (spec: JsonMap, name = 'web'): KubeObject => manifest('example.com/v1', 'Widget', name, { spec });
const pod = (name: string, ...images: string[]): KubeObject =>
  custom({ containers: images.map((image) => ({ image })) }, name);
const crd = (name: string, text: string): KubeObject =>
  manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', name, { spec: { image: text } });
const reader = (rule: JsonMap): KubeObject => role('reader', [{ apiGroups: [''], verbs: ['get'], ...rule }]);
const bound = (name: string): KubeObject => binding('b', 'ClusterRole/admin', { namespace: 'a', name });

test.for<[string, Pair, Partial<ReportedObject>]>([
  ['a tag', [pod('a', 'x:1', 'y:1'), pod('a', 'y:1', 'x:2')], { images: { removed: ['x:1'], added: ['x:2'] } }],
  ['another field', [custom({ image: 'x:1' }), custom({ image: 'x:1', size: 2 })], {}],
  ['imageName', [undefined, custom({ imageName: 'pg:17' })], { images: { removed: [], added: ['pg:17'] } }],
  [
    'an image in parts',
    [undefined, custom({ image: { repository: 'x', tag: '2' } })],
    { images: { removed: [], added: ['x:2'] } },
  ],
  ['a schema', [crd('a', 'old'), crd('a', 'new')], {}],
  [
    'a secret tag',
    [pod('a', 'x:old-secret'), pod('a', 'x:new-secret')],
    { images: { removed: ['[redacted]'], added: ['x:[redacted]'] } },
  ],
  [
    'a verb and a resource',
    [reader({ resources: ['pods', 'services'] }), reader({ resources: ['pods', 'secrets'], verbs: ['get', 'delete'] })],
    { rights: { removed: ['get on services'], added: ['delete on pods', 'get, delete on secrets'] } },
  ],
  ['the order of a rule', [reader({ resources: ['a', 'b'] }), reader({ resources: ['b', 'a'] })], {}],
  [
    'a dropped restriction',
    [reader({ resources: ['secrets'], resourceNames: ['a'] }), reader({ resources: ['*'], apiGroups: ['', 'apps'] })],
    { rights: { removed: ['get on secrets named a'], added: ['get on * in core, apps'] } },
  ],
  [
    'a subject',
    [bound('old'), bound('new')],
    {
      rights: {
        removed: ['ClusterRole admin for ServiceAccount a/old'],
        added: ['ClusterRole admin for ServiceAccount a/new'],
      },
    },
  ],
  [
    'aggregation',
    [reader({}), withMetadata(reader({}), { labels: { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' } })],
    { rights: { removed: [], added: ['its rules are added to view'] } },
  ],
])('the images and rights of a change of %s', ([, pair, expected]) => {
  const [{ images, rights } = {}] = reported([pair], ['new-secret']);
  expect({ images, rights }).toEqual(expected);
});

test('a chart upgrade with huge CRDs keeps every deletion, image and right, in that order', () => {
  const schema = (version: number): string =>
    Array.from({ length: 3000 }, (_, at) => `field ${at} v${version}`).join('\n');
  const images = Array.from({ length: 27 }, (_, index) => `registry.example.com/part-${index}`);
  const objects = reported([
    ...Array.from({ length: 10 }, (_, index): Pair => [crd(`crd-${index}`, schema(1)), crd(`crd-${index}`, schema(2))]),
    ...images.map((image, index): Pair => [
      pod(`p${index}`, `${image}:1`, 'side:1'),
      pod(`p${index}`, 'side:2', `${image}:2`),
    ]),
    [undefined, bound('new')],
    [configMap('gone'), undefined],
  ]);
  const text = markdownOf(checkOf([{ objects }]));
  expect(text.length).toBeLessThan(MAX_MARKDOWN_LENGTH);
  expect(text.match(/^(#|<details).*/gm)).toEqual([
    '### Towline check: no problems',
    '#### Deletions (1)',
    '#### Images (28)',
    '#### Rights (1)',
    '<details><summary>Objects (28)</summary>',
    '<details><summary>CRDs (10)</summary>',
  ]);
  for (const image of images) expect(text).toContain(`- \`${image}:1\` → \`${image}:2\` in`);
  expect(text).toMatch(/`side:1` → `side:2` in `Widget p0` of `a\/shop`, .* and 23 more\n/);
  expect(text.match(/^[-+].*image: registry/gm)).toHaveLength(54);
});

test('thousands of deletions leave room for problems and images, and are counted', () => {
  const gone = Array.from({ length: 5000 }, (_, index): Pair => [configMap(`map-${index}`), undefined]);
  const problem: Finding = { level: 'problem', reason: 'EmptyRender', message: 'no objects' };
  const text = markdownOf(checkOf([{ objects: reported([...gone, [pod('a', 'x:1'), pod('a', 'y:1')]]) }], [problem]));
  expect(text.length).toBeLessThan(MAX_MARKDOWN_LENGTH);
  expect(text).toMatch(/1 problem\n.*`no objects`.*Deletions \(5000\).* \d{4} of these are left out.*`x:1` → `y:1`/s);
});

const HOSTILE = '`` @all </details> [a](b), 5%: x\n::error::y\r\u001b[2J';
const hostile = checkOf(
  [
    {
      app: HOSTILE,
      action: 'remove',
      file: HOSTILE,
      line: 3,
      notes: [HOSTILE],
      objects: reported([
        [configMap(HOSTILE), undefined],
        [undefined, pod('a', HOSTILE)],
        [undefined, bound(HOSTILE)],
      ]),
    },
  ],
  [{ level: 'problem', reason: 'InvalidSpec', file: HOSTILE, line: 2, app: HOSTILE, message: HOSTILE }],
);

test('text from git stays inside code in Markdown', () => {
  const text = markdownOf(hostile);
  const outsideCode = text.replace(/^(`{3,})diff\n.*?\n\1$/gms, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(outsideCode).not.toMatch(/@all|\[a\]|error|`/);
  expect(text).not.toMatch(/[^\P{Cc}\n]/u);
});

test('each annotation for GitHub is one line, whatever its file and message hold', () => {
  const lines = githubOf(hostile).trimEnd().split('\n');
  const parsed = lines.map((line) => /^::(\w+) ([^:]*)::(.*)$/.exec(line) ?? []);
  expect(parsed.map(([, level, properties = '']) => [level, properties.replace(/=[^,]*/g, '')])).toEqual([
    ['error', 'file,line,title'],
    ['warning', 'file,title'],
    ['notice', 'title'],
  ]);
  expect(decodeURIComponent(parsed[0]?.[3] ?? '')).toContain('5%: x\n::error::y\\x0d\\x1b[2J');
});
