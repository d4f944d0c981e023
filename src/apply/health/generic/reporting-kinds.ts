import type { GroupKind } from '../../../api/object.ts';

/**
 * By group, the well-known kinds that follow the conventions and whose operator always writes a status. One of them
 * with no status has not been taken up. Other kinds of these groups may never get one.
 */
export const REPORTING_KINDS: Readonly<Record<string, string>> = {
  'acid.zalan.do': 'postgresql',
  'argoproj.io': 'ApplicationSet',
  'cert-manager.io': 'Issuer ClusterIssuer',
  'cluster.x-k8s.io': 'Cluster Machine MachineDeployment MachinePool MachineSet',
  'controlplane.cluster.x-k8s.io': 'KubeadmControlPlane',
  'elasticsearch.k8s.elastic.co': 'Elasticsearch',
  'external-secrets.io': 'ExternalSecret ClusterExternalSecret PushSecret SecretStore ClusterSecretStore',
  'gateway.networking.k8s.io': 'GatewayClass',
  'helm.toolkit.fluxcd.io': 'HelmRelease',
  'k8s.keycloak.org': 'Keycloak',
  'k8s.mariadb.com': 'MariaDB Database User Grant',
  'kafka.strimzi.io': 'Kafka KafkaBridge KafkaConnect KafkaConnector KafkaMirrorMaker2 KafkaTopic KafkaUser',
  'karpenter.k8s.aws': 'EC2NodeClass',
  'karpenter.sh': 'NodePool NodeClaim',
  'keda.sh': 'ScaledJob',
  'kibana.k8s.elastic.co': 'Kibana',
  'kustomize.toolkit.fluxcd.io': 'Kustomization',
  'kyverno.io': 'Policy ClusterPolicy',
  'monitoring.coreos.com': 'Prometheus PrometheusAgent Alertmanager ThanosRuler',
  'rabbitmq.com': 'RabbitmqCluster Binding Exchange Permission Policy Queue User Vhost',
  'source.toolkit.fluxcd.io': 'Bucket GitRepository HelmChart OCIRepository',
};

/** Config Connector has a group for each Google Cloud service, and keeps its own settings in `core`. */
const CONFIG_CONNECTOR = /^(?!core\.)\w+\.cnrm\.cloud\.google\.com$/;

export function alwaysReports({ group, kind }: GroupKind): boolean {
  const kinds = Object.hasOwn(REPORTING_KINDS, group) ? REPORTING_KINDS[group]?.split(' ') : undefined;
  return kinds?.includes(kind) ?? CONFIG_CONNECTOR.test(group);
}
