// Every label and annotation that the docs of these tools define on deployed objects. `npm run generate` writes
// docs/other-tools.md from this table. Marks on a tool's own records, such as Argo CD's Application, are not listed.

export const HOOK_EVENTS = [
  'pre-install',
  'post-install',
  'pre-upgrade',
  'post-upgrade',
  'pre-delete',
  'post-delete',
] as const;

export type Meaning =
  | (typeof HOOK_EVENTS)[number]
  | 'on failure'
  | 'sync hook'
  | 'never run'
  | 'test'
  | 'delete on success'
  | 'delete on failure'
  | 'keep'
  | 'leave out'
  | 'never write'
  | 'wait for it'
  | 'write once'
  | 'replace'
  | 'wave'
  | 'weight'
  | 'change group'
  | 'change rule'
  | 'stay encrypted'
  | 'keep variables'
  | 'deployed by it';

export interface Mark {
  tool: 'Helm' | 'Argo CD' | 'Flux' | 'kapp' | 'kustomize';
  /** A final `.*` or `/*` stands for any suffix. */
  name: string;
  /**
   * What each value means, and an empty list if nothing. A mark may list several values with commas. `A,B` needs both,
   * `*` is any value, and `!A` any but that one.
   */
  values: Readonly<Record<string, readonly Meaning[]>>;
  /** The mark also counts as a label. */
  orLabel?: true;
  matchesCase?: true;
}

export const HELM_HOOK = 'helm.sh/hook';
export const ARGO_HOOK = 'argocd.argoproj.io/hook';

const DEPLOYER = { values: { '*': ['deployed by it'] }, orLabel: true } as const;

function none(...values: string[]): Mark['values'] {
  return Object.fromEntries(values.map((value) => [value, []]));
}

function meaningless(prefix: string, names: readonly string[]): Omit<Mark, 'tool'>[] {
  return names.map((name) => ({ name: prefix + name, values: none('*') }));
}

const HELM: Omit<Mark, 'tool'>[] = [
  {
    name: HELM_HOOK,
    values: {
      ...Object.fromEntries(HOOK_EVENTS.map((event) => [event, [event]])),
      'pre-rollback': ['never run'],
      'post-rollback': ['never run'],
      test: ['test'],
      'test-success': ['test'],
      'test-failure': ['test'],
      // Helm 2's crd-install only asked for the order that CRDs have anyway.
      'crd-install': [],
    },
  },
  { name: 'helm.sh/hook-weight', values: { '*': ['weight'] } },
  {
    name: 'helm.sh/hook-delete-policy',
    values: {
      'hook-succeeded': ['delete on success'],
      'hook-failed': ['delete on failure'],
      'before-hook-creation': [],
    },
  },
  { name: 'helm.sh/resource-policy', values: { keep: ['keep'] }, orLabel: true },
  { name: 'meta.helm.sh/release-name', ...DEPLOYER },
  ...meaningless('helm.sh/', ['chart', 'hook-delete-timeout', 'hook-output-log-policy']),
  // Charts write managed-by themselves, whoever applies them.
  ...meaningless('', [
    'meta.helm.sh/release-namespace',
    'postrenderer.helm.sh/postrender-filename',
    'app.kubernetes.io/managed-by',
  ]),
];

const ARGO_CD: Omit<Mark, 'tool'>[] = [
  {
    name: ARGO_HOOK,
    values: {
      PreSync: ['pre-install', 'pre-upgrade'],
      Sync: ['sync hook'],
      PostSync: ['post-install', 'post-upgrade'],
      SyncFail: ['on failure'],
      PreDelete: ['pre-delete'],
      PostDelete: ['post-delete'],
      Skip: ['leave out'],
    },
    matchesCase: true,
  },
  {
    name: 'argocd.argoproj.io/hook-delete-policy',
    values: { HookSucceeded: ['delete on success'], HookFailed: ['delete on failure'], BeforeHookCreation: [] },
  },
  { name: 'argocd.argoproj.io/sync-wave', values: { '*': ['wave'] } },
  {
    name: 'argocd.argoproj.io/sync-options',
    values: {
      'Prune=false': ['keep'],
      'Prune=confirm': ['keep'],
      'Delete=false': ['keep'],
      'Delete=confirm': ['keep'],
      'Force=true,Replace=true': ['replace'],
      ...none('Force=true', 'Replace=true', 'Replace=false', 'Validate=false', 'PruneLast=true'),
      ...none('SkipDryRunOnMissingResource=true', 'ServerSideApply=true', 'ServerSideApply=false'),
    },
  },
  { name: 'argocd.argoproj.io/tracking-id', ...DEPLOYER },
  { name: 'argocd.argoproj.io/instance', ...DEPLOYER },
  ...meaningless('argocd.argoproj.io/', [
    'client-side-apply-migration-manager',
    'compare-options',
    'ignore-default-links',
    'ignore-healthcheck',
    'ignore-resource-updates',
    'ignore-restart-policy',
    'installation-id',
  ]),
  ...meaningless('', ['link.argocd.argoproj.io/*', 'app.kubernetes.io/instance']),
];

const FLUX: Omit<Mark, 'tool'>[] = [
  { name: 'kustomize.toolkit.fluxcd.io/prune', values: { disabled: ['keep'], enabled: [] }, orLabel: true },
  { name: 'kustomize.toolkit.fluxcd.io/reconcile', values: { disabled: ['never write', 'keep'] }, orLabel: true },
  {
    name: 'kustomize.toolkit.fluxcd.io/ssa',
    values: { Ignore: ['never write', 'keep'], IfNotPresent: ['write once'], ...none('Override', 'Merge') },
    orLabel: true,
  },
  { name: 'kustomize.toolkit.fluxcd.io/force', values: { enabled: ['replace'], disabled: [] }, orLabel: true },
  { name: 'kustomize.toolkit.fluxcd.io/decrypt', values: { disabled: ['stay encrypted'], enabled: [] } },
  {
    name: 'kustomize.toolkit.fluxcd.io/substitute',
    values: { disabled: ['keep variables'], enabled: [] },
    orLabel: true,
    matchesCase: true,
  },
  { name: 'kustomize.toolkit.fluxcd.io/name', ...DEPLOYER },
  { name: 'helm.toolkit.fluxcd.io/name', ...DEPLOYER },
  ...meaningless('kustomize.toolkit.fluxcd.io/', ['namespace']),
  ...meaningless('helm.toolkit.fluxcd.io/', ['driftDetection', 'namespace']),
];

const KAPP: Omit<Mark, 'tool'>[] = [
  { name: 'kapp.k14s.io/delete-strategy', values: { orphan: ['keep'] }, orLabel: true },
  {
    name: 'kapp.k14s.io/update-strategy',
    values: { 'fallback-on-replace': ['replace'], 'always-replace': ['replace'], skip: ['write once'] },
  },
  { name: 'kapp.k14s.io/exists', values: { '*': ['wait for it', 'keep'] }, orLabel: true },
  { name: 'kapp.k14s.io/noop', values: { '*': ['never write', 'keep'] }, orLabel: true },
  { name: 'kapp.k14s.io/change-group', values: { '*': ['change group'] } },
  { name: 'kapp.k14s.io/change-group.*', values: { '*': ['change group'] } },
  { name: 'kapp.k14s.io/change-rule', values: { '*': ['change rule'] } },
  { name: 'kapp.k14s.io/change-rule.*', values: { '*': ['change rule'] } },
  { name: 'kapp.k14s.io/app', ...DEPLOYER },
  ...meaningless('kapp.k14s.io/', [
    'apps-v1-deployment-wait-minimum-replicas-available',
    'association',
    'config',
    'create-strategy',
    'deploy-logs',
    'deploy-logs-container-names',
    'disable-associated-resources-wait',
    'disable-default-label-scoping-rules',
    'disable-default-ownership-label-rules',
    'disable-label-scoping',
    'disable-original',
    'disable-wait',
    'identity',
    'last-renewed-time',
    'nonce',
    'num-versions',
    'original',
    'orphaned',
    'owned-for-deletion',
    'renew-duration',
    'versioned',
    'versioned-explicit-ref',
    'versioned-explicit-ref.*',
    'versioned-keep-original',
  ]),
];

export const MARKS: readonly Mark[] = [
  ...HELM.map((mark): Mark => ({ tool: 'Helm', ...mark })),
  ...ARGO_CD.map((mark): Mark => ({ tool: 'Argo CD', ...mark })),
  ...FLUX.map((mark): Mark => ({ tool: 'Flux', ...mark })),
  ...KAPP.map((mark): Mark => ({ tool: 'kapp', ...mark })),
  { tool: 'kustomize', name: 'config.kubernetes.io/local-config', values: { '!false': ['leave out', 'keep'] } },
];
