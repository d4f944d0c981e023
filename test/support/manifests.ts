import type { JsonMap } from '../../src/api/json.ts';
import type { KubeObject, ObjectMeta } from '../../src/api/object.ts';

export const RBAC = 'rbac.authorization.k8s.io/v1';

export function manifest(apiVersion: string, kind: string, name: string, content: JsonMap = {}): KubeObject {
  return { apiVersion, kind, metadata: { name }, ...content };
}

export function withMetadata(object: KubeObject, metadata: Partial<ObjectMeta>): KubeObject {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

export function annotated(object: KubeObject, annotations: Record<string, string>): KubeObject {
  return withMetadata(object, { annotations: { ...object.metadata.annotations, ...annotations } });
}

export function configMap(name: string, data: JsonMap = { key: 'value' }): KubeObject {
  return manifest('v1', 'ConfigMap', name, { data });
}

export function secret(name: string, stringData: JsonMap = { key: 'not-for-show' }): KubeObject {
  return manifest('v1', 'Secret', name, { stringData });
}

export function namespace(name: string): KubeObject {
  return manifest('v1', 'Namespace', name);
}

export function account(name: string): KubeObject {
  return manifest('v1', 'ServiceAccount', name);
}

export function role(name: string, rules: JsonMap[], kind = 'Role'): KubeObject {
  return manifest(RBAC, kind, name, { rules });
}

/** `to` is `Kind/name`. */
export function binding(
  name: string,
  to: string,
  subject: { namespace: string; name: string },
  kind = 'RoleBinding',
): KubeObject {
  const [roleKind, roleName] = to.split('/');
  return manifest(RBAC, kind, name, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: roleKind, name: roleName },
    subjects: [{ kind: 'ServiceAccount', ...subject }],
  });
}

/**
 * The stand-in fails a container whose tag is `missing` or `crash`, and keeps one that is tagged `hang` running. Without
 * the probe, each deploy would wait to see that the pod stays up.
 */
export function podSpec(tag = '1'): JsonMap {
  return {
    containers: [{ name: 'main', image: `example.com/app:${tag}`, readinessProbe: { tcpSocket: { port: 80 } } }],
  };
}

export function deployment(name: string, tag = '1', spec: JsonMap = { replicas: 1 }): KubeObject {
  const template = { metadata: { labels: { app: name } }, spec: podSpec(tag) };
  return manifest('apps/v1', 'Deployment', name, {
    spec: { selector: { matchLabels: { app: name } }, template, ...spec },
  });
}

export function job(name: string, tag = '1', spec: JsonMap = {}): KubeObject {
  const template = { spec: { ...podSpec(tag), restartPolicy: 'Never' } };
  return manifest('batch/v1', 'Job', name, { spec: { template, backoffLimit: 0, ...spec } });
}

export function service(name: string, spec: JsonMap = {}): KubeObject {
  return manifest('v1', 'Service', name, { spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec } });
}

export function claim(name: string, spec: JsonMap = {}): KubeObject {
  const resources = { requests: { storage: '1Gi' } };
  return manifest('v1', 'PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources, ...spec },
  });
}

export function autoscaler(target: string, apiVersion = 'autoscaling/v2'): KubeObject {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: target };
  return manifest(apiVersion, 'HorizontalPodAutoscaler', target, { spec: { scaleTargetRef, maxReplicas: 10 } });
}

export function widgetCrd(group: string, version: JsonMap = {}): KubeObject {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, {
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema, ...version }],
    },
  });
}

export function widget(group: string, name: string, spec: JsonMap = { size: 1 }): KubeObject {
  return manifest(`${group}/v1`, 'Widget', name, { spec });
}

/** A HealthRule for the Widgets of a group. */
export function widgetRule(group: string, expressions: JsonMap): KubeObject {
  return manifest('towline.dev/v1alpha1', 'HealthRule', group, { spec: { group, kind: 'Widget', ...expressions } });
}

export function appOf(name: string, spec: JsonMap): KubeObject {
  return manifest('towline.dev/v1alpha1', 'App', name, {
    spec: { serviceAccountName: 'deployer', syncPeriod: '1s', ...spec },
  });
}
