import { BUNDLE_FILE, RELOCATION_FILE } from '../../api/files.ts';
import type { JsonMap } from '../../api/json.ts';
import type { InvocationImage } from './image.ts';
import { BUNDLE_PATH, OUTPUTS, RELOCATION_PATH, RUN_TOOL, type ActionInputs } from './inputs.ts';

export interface PodOptions {
  image: InvocationImage;
  serviceAccountName: string | undefined;
  inputs: ActionInputs;
  /** The variables that have the same text in each run. */
  variables: Record<string, string>;
  /** The name of the ConfigMap and of the Secret that hold the bundle and its parameters. */
  holder: string;
  /** The name of the ConfigMap that holds the revision. */
  state: string;
  isRelocated: boolean;
  /** The files of parameters and credentials are copies that the image may change. */
  hasWritableFiles: boolean;
}

/** One key of a ConfigMap or a Secret, and where the image gets it. */
interface Entry {
  kind: 'configMap' | 'secret';
  name: string;
  key: string;
  env?: string;
  path?: string;
}

/** Each input is passed by reference, so that no value shows in the Job and Kubernetes expands no `$(NAME)` in one. */
export function podSpecOf(options: PodOptions): JsonMap {
  const { image, inputs, holder: name, serviceAccountName } = options;
  const entries: Entry[] = [
    ...inputs.parameters.map((one): Entry => ({ ...one, kind: one.isSecret ? 'secret' : 'configMap', name })),
    ...inputs.credentials.map(({ secretRef, ...destination }): Entry => ({
      ...destination,
      ...secretRef,
      kind: 'secret',
    })),
  ];
  const own: Entry[] = [{ kind: 'configMap', name, key: BUNDLE_FILE, path: BUNDLE_PATH }];
  if (options.isRelocated) own.push({ kind: 'configMap', name, key: RELOCATION_FILE, path: RELOCATION_PATH });
  const files = [...own, ...entries.filter(({ path }) => path !== undefined)];
  const copied = options.hasWritableFiles ? files.slice(own.length) : [];
  const fileName = (entry: Entry): string => `file-${files.indexOf(entry)}`;

  const container = {
    name: 'invocation',
    image: image.reference,
    command: [RUN_TOOL],
    env: [
      ...Object.entries(options.variables).map(([env, text]) => ({ name: env, value: text.split('$').join('$$') })),
      // A stateless action may run when there is no installation, and so no revision.
      {
        name: 'CNAB_REVISION',
        valueFrom: { configMapKeyRef: { name: options.state, key: 'revision', optional: true } },
      },
      ...entries.flatMap(({ env, kind, name: from, key }) =>
        env === undefined ? [] : { name: env, valueFrom: { [`${kind}KeyRef`]: { name: from, key } } },
      ),
    ],
    volumeMounts: [
      { name: 'outputs', mountPath: OUTPUTS },
      // Each file is mounted by itself, so that it hides nothing else in its folder.
      ...files.map((entry) => ({
        name: copied.includes(entry) ? 'copies' : 'files',
        mountPath: entry.path,
        subPath: fileName(entry),
      })),
    ],
  };
  const copier = {
    name: 'copy-files',
    image: image.reference,
    command: ['cp', '-L', ...copied.map((entry) => `/towline/files/${fileName(entry)}`), '/towline/copies'],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    volumeMounts: ['files', 'copies'].map((volume) => ({ name: volume, mountPath: `/towline/${volume}` })),
  };
  const sources = files.map((entry) => ({
    [entry.kind]: { name: entry.name, items: [{ key: entry.key, path: fileName(entry) }] },
  }));
  return {
    restartPolicy: 'Never',
    ...(serviceAccountName === undefined ? { automountServiceAccountToken: false } : { serviceAccountName }),
    enableServiceLinks: false,
    ...(image.architecture !== undefined && { nodeSelector: { 'kubernetes.io/arch': image.architecture } }),
    ...(copied.length > 0 && { initContainers: [copier] }),
    containers: [container],
    volumes: [
      { name: 'outputs', emptyDir: {} },
      { name: 'files', projected: { sources } },
      ...(copied.length > 0 ? [{ name: 'copies', emptyDir: { medium: 'Memory' } }] : []),
    ],
  };
}
