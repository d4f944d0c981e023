// A Service's addresses and ports come from ranges that only the real cluster knows.
import { isIP } from 'node:net';
import { listAt, numberAt, textAt, type JsonMap } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';

const USUAL_NODE_PORTS = { first: 30_000, last: 32_767 };

/** The cluster IP that a Service asks for, if it is a valid one. */
export function clusterIpOf(manifest: KubeObject): string | undefined {
  const address = textAt(manifest, 'spec', 'clusterIP') || textAt(manifest, 'spec', 'clusterIPs', '0');
  return kindKeyOf(manifest) === 'Service' && isIP(address ?? '') !== 0 ? address : undefined;
}

function needsIpv6(manifest: KubeObject): boolean {
  const isDual = textAt(manifest, 'spec', 'ipFamilyPolicy') === 'RequireDualStack';
  return kindKeyOf(manifest) === 'Service' && (isDual || listAt(manifest, 'spec', 'ipFamilies').includes('IPv6'));
}

/** A Service that takes whatever address the sandbox has, so that the rest of it can be checked. */
export function withoutAddresses(manifest: KubeObject): KubeObject {
  const dropped = [
    ...(clusterIpOf(manifest) === undefined ? [] : ['clusterIP', 'clusterIPs']),
    ...(needsIpv6(manifest) ? ['ipFamilies', 'ipFamilyPolicy'] : []),
  ];
  if (dropped.length === 0) return manifest;
  const kept = Object.entries(manifest.spec as JsonMap).filter(([field]) => !dropped.includes(field));
  return { ...manifest, spec: Object.fromEntries(kept) };
}

export function nodePortsOf(manifest: KubeObject): number[] {
  if (kindKeyOf(manifest) !== 'Service') return [];
  const ports = listAt(manifest, 'spec', 'ports').map((port) => numberAt(port, 'nodePort'));
  return [...ports, numberAt(manifest, 'spec', 'healthCheckNodePort')].flatMap((port) => port || []);
}

/** What a Service asks of the cluster's ranges, each as the end of a question. */
export function rangesNeededBy(manifest: KubeObject): string[] {
  const address = clusterIpOf(manifest);
  const unusual = nodePortsOf(manifest).filter((port) => port < USUAL_NODE_PORTS.first || port > USUAL_NODE_PORTS.last);
  return [
    ...(address === undefined ? [] : [`its range for Services holds ${address}`]),
    ...(needsIpv6(manifest) ? ['it gives Services IPv6 addresses'] : []),
    ...unusual.map((port) => `its range of node ports holds ${port}, which the default range does not`),
  ];
}
