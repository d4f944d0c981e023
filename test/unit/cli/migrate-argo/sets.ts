// ApplicationSets, each with what its Applications deploy once ADDED is committed.
import type { JsonMap } from '../../../../src/api/json.ts';

type Files = Record<string, string>;

export const URL = 'http://127.0.0.1:1/fleet.git';
const OWN = 'https://kubernetes.default.svc';

const configMap = (name: string): string => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}`;
const chart = (folder: string): Files => ({
  [`${folder}/Chart.yaml`]: '{apiVersion: v2, name: c, version: 1.0.0}',
  [`${folder}/templates/a.yaml`]:
    '{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {values: {{ toJson .Values | quote }} } }',
});

export const FILES: Files = {
  'apps/web/a.yaml': configMap('web'),
  'apps/web/drafts/b.yaml': configMap('draft'),
  'apps/old/a.yaml': configMap('old'),
  'apps/tuned/kustomization.yaml': 'resources: [parts/a.yaml]',
  'apps/tuned/parts/a.yaml': configMap('tuned'),
  'apps/tuned/.argocd-source.yaml': 'kustomize: {namePrefix: my-}',
  ...chart('charts/c'),
  'charts/values/big.yaml': 'size: big',
  'envs/dev/config.json': '{"env": {"name": "dev", "replicas": 1}}',
  'envs/eu/prod/config.json': '[{"env": {"name": "prod", "replicas": 3}}]',
  'envs/test/config.json': '{"env": {"name": "test", "replicas": 0}}',
  'teams/red/team.yaml': '{team: red, auto: true, files: [../values/big.yaml], env: {A: "1"}, zones: [{zone: a}]}',
  'teams/blue/team.yaml': '{team: blue, auto: false, zones: []}',
};

export const ADDED: Files = {
  ...chart('apps/New_One'),
  'envs/us/stage/config.json': '{"env": {"name": "stage", "replicas": 2}}',
  'teams/green/team.yaml':
    '{team: green, auto: true, files: [/charts/values/big.yaml], env: {B: x}, zones: [{zone: b}]}',
};

const git = (more: JsonMap): JsonMap => ({ git: { repoURL: URL, revision: 'HEAD', ...more } });
const list = (...elements: JsonMap[]): JsonMap => ({ list: { elements } });
const template = (name: string, source: JsonMap, destination: JsonMap = { server: OWN }): JsonMap => ({
  metadata: { name },
  spec: {
    project: 'default',
    source: { repoURL: URL, targetRevision: 'HEAD', path: 'charts/c', ...source },
    destination: { namespace: name, ...destination },
  },
});

/** For each ApplicationSet: its spec, and for each Application the values that its chart sees, or its objects' names. */
export const SETS: Record<string, [JsonMap, Record<string, JsonMap | string[]>]> = {
  folders: [
    {
      generators: [git({ directories: [{ path: 'apps/*' }, { path: 'apps/old', exclude: true }] })],
      template: template('{{path[0]}}-{{ path.basenameNormalized }}', { path: '{{path}}' }),
    },
    { 'apps-web': ['web'], 'apps-tuned': ['my-tuned'], 'apps-new-one': {} },
  ],
  files: [
    {
      generators: [git({ files: [{ path: 'envs/*/config.json' }, { path: 'envs/test/*', exclude: true }] })],
      template: template('{{env.name}}', {
        helm: {
          values: 'in: {{path.basename}}\nreplicas: {{env.replicas}}\ntext: "{{env.replicas}} {{ $kept }}"',
          parameters: [{ name: 'set.n', value: '{{env.replicas}}' }],
        },
      }),
    },
    {
      dev: { in: 'dev', replicas: 1, text: '1 {{ $kept }}', set: { n: 1 } },
      prod: { in: 'prod', replicas: 3, text: '3 {{ $kept }}', set: { n: 3 } },
      stage: { in: 'stage', replicas: 2, text: '2 {{ $kept }}', set: { n: 2 } },
    },
  ],
  patched: [
    {
      goTemplate: true,
      generators: [git({ files: [{ path: 'teams/*/team.yaml' }], values: { id: '{{ .team | upper | trunc 2 }}' } })],
      template: template('{{ printf "team-%s" .team }}', {
        helm: {
          valuesObject: { id: '{{ .values.id }}', tier: '{{ if eq .team "red" "green" }}a{{ else }}b{{ end }}' },
        },
      }),
      templatePatch: `spec:
  project: default
  {{- if .auto }}
  syncPolicy:
    automated:
      prune: {{ .auto }}
  {{- end }}
  {{- with .env }}
  source:
    helm:
      valuesObject:
        env: {{- toYaml . | nindent 10 }}
        list:
          {{- range $name, $value := . }}
          - {{ $name | lower | quote }}
          {{- end }}
  {{- end }}`,
    },
    {
      'team-red': { id: 'RE', tier: 'a', env: { A: '1' }, list: ['a'] },
      'team-blue': { id: 'BL', tier: 'b' },
      'team-green': { id: 'GR', tier: 'a', env: { B: 'x' }, list: ['b'] },
    },
  ],
  matrix: [
    {
      goTemplate: true,
      generators: [
        {
          matrix: {
            generators: [
              git({ files: [{ path: 'teams/*/team.yaml' }] }),
              { list: { elements: [], elementsYaml: '{{ .zones | toJson }}' } },
            ],
          },
        },
        {
          matrix: {
            generators: [
              list({ zone: 'us', team: 'x' }, { zone: 'eu', team: 'y' }),
              git({ files: [{ path: 'envs/{{ .zone }}/*/config.json' }] }),
            ],
          },
          selector: { matchExpressions: [{ key: 'env.replicas', operator: 'NotIn', values: ['3'] }] },
        },
      ],
      template: template('{{ .team }}-{{ .zone }}', {
        helm: {
          valueFiles: ['../values/big.yaml', 'absent.yaml'],
          ignoreMissingValueFiles: true,
          valuesObject: { in: '{{ index .path.segments 1 }}' },
        },
      }),
    },
    { 'red-a': { size: 'big', in: 'red' }, 'green-b': { size: 'big', in: 'green' }, 'x-us': { size: 'big', in: 'us' } },
  ],
  merge: [
    {
      generators: [
        {
          merge: {
            mergeKeys: ['path.basename'],
            generators: [
              git({ directories: [{ path: 'teams/*' }], values: { size: 's' } }),
              list(
                { 'path.basename': 'green', values: { size: 'l' } },
                { 'path.basename': 'none', values: { size: 'm' } },
              ),
            ],
          },
        },
      ],
      template: template('m-{{path.basename}}', { helm: { parameters: [{ name: 'size', value: '{{values.size}}' }] } }),
    },
    { 'm-red': { size: 's' }, 'm-blue': { size: 's' }, 'm-green': { size: 'l' } },
  ],
  lists: [
    {
      generators: [
        list({ name: 'here', url: OWN }),
        { list: { elements: [{ name: 'own', url: OWN }], template: template('', { path: 'apps/old' }, {}) } },
      ],
      template: template('{{name}}', {}, { server: '{{url}}' }),
    },
    { here: {}, own: ['old'] },
  ],
};
