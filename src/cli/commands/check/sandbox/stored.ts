// What the sandbox stores for an object. The server judges the manifest itself, but some must not take effect as they are.
import type { Definition } from '../../../../api/definition.ts';
import { listAt, textAt, valueAt } from '../../../../api/json.ts';
import { groupOf, kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { definitionSpec } from '../../../../api/spec/definition.ts';
import { withValueAt } from '../../../../apply/fields/path.ts';
import { CRD_KIND } from '../../../../apply/protection.ts';
import { generatedCrd } from '../../../../controllers/definitions/schema.ts';
import type { ApiResources } from '../../../../kube/discovery.ts';

export const POLICY = 'ValidatingAdmissionPolicy.admissionregistration.k8s.io';
export const POLICY_BINDING = 'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io';
export const DEFINITION = 'AppDefinition.towline.dev';

/** Webhooks and APIServices would make the API server call out, and flow control could lock the check out. */
const NEVER_STORED_GROUPS = ['admissionregistration.k8s.io', 'apiregistration.k8s.io', 'flowcontrol.apiserver.k8s.io'];
const NEVER_STORED_KINDS = ['ServiceCIDR.networking.k8s.io', 'IPAddress.networking.k8s.io'];
/** The sandbox's admin and its controllers must get past every policy. */
const NO_ADMIN = { name: 'towline.dev/sandbox', expression: "!('system:masters' in request.userInfo.groups)" };

/** The manifest itself for most objects, and undefined for one that is only judged. */
export function storedFormOf(manifest: KubeObject, apis: ApiResources): KubeObject | undefined {
  const kind = kindKeyOf(manifest);
  if (kind === POLICY) {
    const conditions = [NO_ADMIN, ...listAt(manifest, 'spec', 'matchConditions')];
    // A policy whose parameters are of an unknown kind would deny everything.
    return lacksParamKind(manifest, apis) ? undefined : withValueAt(manifest, ['spec', 'matchConditions'], conditions);
  }
  if (kind === POLICY_BINDING) {
    // The real cluster may have the parameters that the checkout lacks.
    const path = ['spec', 'paramRef', 'parameterNotFoundAction'];
    return valueAt(manifest, ...path) === 'Deny' ? withValueAt(manifest, path, 'Allow') : manifest;
  }
  if (hasConversionWebhook(manifest)) return withValueAt(manifest, ['spec', 'conversion'], { strategy: 'None' });
  return NEVER_STORED_GROUPS.includes(groupOf(manifest.apiVersion)) || NEVER_STORED_KINDS.includes(kind)
    ? undefined
    : manifest;
}

export function hasConversionWebhook(manifest: KubeObject): boolean {
  return kindKeyOf(manifest) === CRD_KIND && textAt(manifest, 'spec', 'conversion', 'strategy') === 'Webhook';
}

export function paramKindOf(policy: KubeObject): Pick<KubeObject, 'apiVersion' | 'kind'> | undefined {
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => textAt(policy, 'spec', 'paramKind', field));
  return apiVersion === undefined || kind === undefined ? undefined : { apiVersion, kind };
}

export function lacksParamKind(policy: KubeObject, apis: ApiResources): boolean {
  const params = paramKindOf(policy);
  return params !== undefined && apis.find(params.apiVersion, params.kind) === undefined;
}

/** The CRD that the agent would generate, if this is a valid AppDefinition. */
export function crdOf(manifest: KubeObject): KubeObject | undefined {
  const spec = kindKeyOf(manifest) === DEFINITION ? definitionSpec.safeParse(manifest.spec).data : undefined;
  return spec && generatedCrd({ ...manifest, spec } as Definition);
}
