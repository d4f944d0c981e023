import { isAlias, isSeq, parseDocument, type Document } from 'yaml';
import { APP_API_VERSION } from '../../../api/app.ts';
import { ANNOTATION, withAnnotation } from '../../../api/marks.ts';
import type { KubeObject } from '../../../api/object.ts';
import { toYaml } from '../../../api/yaml.ts';
import { installManifests, SYSTEM_NAMESPACE } from '../../../host/manifests.ts';
import { CLUSTER_NAME_VARIABLE } from '../../cluster-name.ts';
import { formatObjects } from '../../output/format.ts';

export const ROOT = { name: 'root', namespace: SYSTEM_NAMESPACE };
/** In the order in which their objects can be applied. */
export const FILE_NAMES = ['agent.yaml', 'deployment.yaml', 'root.yaml'] as const;
export type Files = Record<(typeof FILE_NAMES)[number], string>;

/** What the command line sets. A setting that is undefined stays as the files have it. */
export interface Settings {
  image?: string;
  clusterName?: string;
  url?: string;
  ref?: string;
  secret?: string;
  subPath: string;
  adopt?: true;
}

const RBAC_GROUP = 'rbac.authorization.k8s.io';
const ROOT_ACCOUNT: KubeObject[] = [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: ROOT },
  {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: 'towline-root' },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', ...ROOT }],
  },
];

const ROOT_APP = `# The root App deploys every manifest in this cluster's folder: the agent, itself and your Apps.
apiVersion: ${APP_API_VERSION}
kind: App
metadata:
  name: ${ROOT.name}
  namespace: ${ROOT.namespace}
spec:
  serviceAccountName: ${ROOT.name}
  # Deleting this App leaves the agent and all other Apps in place.
  noopDelete: true
  fetch:
    - git:
        url:
  deploy:
    # A deploy of this App ends once the other Apps are written, and does not wait for theirs.
    - apply:
        wait: false
`;

/** Returns the files as they should be. Only a new image replaces `agent.yaml`, and the others keep their edits. */
export function filesFor(existing: Partial<Files>, settings: Settings): Files {
  const { image, clusterName, url, ref, secret, subPath, adopt } = settings;
  // With this mark, a commit that removes the folder does not remove the agent that would have to put it back.
  const objects = [...installManifests({ image }), ...ROOT_ACCOUNT].map((object) =>
    withAnnotation(object, ANNOTATION.prune, 'false'),
  );
  const isDeployment = ({ kind }: KubeObject): boolean => kind === 'Deployment';
  const written = existing['deployment.yaml'];
  const deployment = edited(
    'deployment.yaml',
    written ?? `# The agent's settings are yours to edit.\n${toYaml(objects.find(isDeployment))}`,
    (document) => [[[...agentContainerIn(document), 'image'], image], clusterNameEdit(document, clusterName)],
  );
  const header = '# towline bootstrap writes this file anew with each new --image.\n';
  const kept = written !== undefined && imageIn(written) === imageIn(deployment) ? existing['agent.yaml'] : undefined;
  const git = ['spec', 'fetch', 0, 'git'];
  return {
    'agent.yaml': kept ?? header + formatObjects(objects.filter((object) => !isDeployment(object))),
    'deployment.yaml': deployment,
    'root.yaml': edited('root.yaml', existing['root.yaml'] ?? ROOT_APP, () => [
      [[...git, 'url'], url],
      [[...git, 'ref'], ref],
      [[...git, 'subPath'], subPath || '.'],
      [[...git, 'secretRef', 'name'], secret],
      [['spec', 'deploy', 0, 'apply', 'adopt'], adopt],
    ]),
  };
}

type Path = (string | number)[];

/** Sets the defined values and keeps the comments. A text that has those values is returned as it is. */
function edited(name: string, text: string, editsOf: (document: Document) => [Path, unknown][]): string {
  // Kubernetes reads YAML 1.1, in which a branch named "no" needs quotes.
  const document = parseDocument(text, { compat: 'yaml-1.1' });
  const [error] = document.errors;
  if (error !== undefined) throw new Error(`${name} must be one YAML document: ${error.message.split('\n')[0]}`);
  const edits = editsOf(document).filter(([path, value]) => value !== undefined && document.getIn(path) !== value);
  for (const [path, value] of edits) document.setIn(path, document.createNode(value));
  return edits.length === 0 ? text : document.toString({ lineWidth: 0 });
}

function imageIn(deployment: string): unknown {
  const document = parseDocument(deployment);
  return document.getIn([...agentContainerIn(document), 'image']);
}

/** It is a variable and not a flag, so that an image from before the setting starts all the same. */
function clusterNameEdit(document: Document, value: string | undefined): [Path, unknown] {
  const path = [...agentContainerIn(document), 'env'];
  const env = document.getIn(path);
  const entry = value === undefined ? undefined : { name: CLUSTER_NAME_VARIABLE, value };
  if (entry && isAlias(env))
    throw new Error(`the agent's env in deployment.yaml is an alias. Add ${entry.name} yourself`);
  if (!isSeq(env)) return [path, entry && [entry]];
  const index = env.items.findIndex((_, at) => env.getIn([at, 'name']) === CLUSTER_NAME_VARIABLE);
  return index < 0 ? [[...path, env.items.length], entry] : [[...path, index, 'value'], value];
}

function agentContainerIn(document: Document): Path {
  const path = ['spec', 'template', 'spec', 'containers'];
  const containers = document.getIn(path);
  const index = isSeq(containers)
    ? containers.items.findIndex((_, at) => containers.getIn([at, 'name']) === 'agent')
    : -1;
  if (index < 0) throw new Error('deployment.yaml has no container named agent. Delete the file to get a new one');
  return [...path, index];
}
