import type { KubeObject } from '../../src/api/object.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { installManifests } from '../../src/host/manifests.ts';
import { VERSION } from '../../src/host/package.ts';

/** Helm makes the Namespace, which holds the key and so must outlast the release. The Deployment has a template. */
const NOT_COPIED = ['Namespace', 'Deployment'];
/** Deleting a CRD deletes every App, and the policy protects an App that is deleted while no agent runs. */
const KEPT = ['CustomResourceDefinition', 'ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];

/** The files of `chart/` that follow from `deploy/` and package.json, by path. */
export function chartFiles(): Record<string, string> {
  const header = '# Written by `npm run generate` from deploy/ and package.json.\n';
  const chart = {
    apiVersion: 'v2',
    name: 'towline',
    description: 'A pull-based GitOps agent for Kubernetes',
    version: VERSION,
    appVersion: VERSION,
  };
  const objects = installManifests().filter(({ kind }) => !NOT_COPIED.includes(kind));
  return {
    'chart/Chart.yaml': header + toYaml(chart),
    'chart/generated/objects.yaml': header + toYaml(objects.map(withKeepPolicy)),
  };
}

function withKeepPolicy(object: KubeObject): KubeObject {
  if (!KEPT.includes(object.kind)) return object;
  const annotations = { ...object.metadata.annotations, 'helm.sh/resource-policy': 'keep' };
  return { ...object, metadata: { ...object.metadata, annotations } };
}
