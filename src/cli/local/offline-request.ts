import type { AppSpec } from '../../api/spec/app.ts';
import type { RenderRequest } from '../../render/request.ts';
import type { OfflineFlags } from '../flags.ts';
import type { LocalApp } from './app.ts';

/** The part of a render request that comes from flags when there is no cluster. */
export function offlineRequest(
  app: LocalApp,
  flags: OfflineFlags,
): Pick<RenderRequest, 'app' | 'cluster' | 'onlyManifests'> {
  return {
    app: { metadata: metadataOf(app, flags), spec: withEngine(app.spec, flags.engine) },
    cluster: { version: flags.kubeVersion, groupVersions: flags.apiVersions?.flatMap((list) => list.split(',')) },
    onlyManifests: flags.engine === 'plain',
  };
}

function metadataOf({ metadata }: LocalApp, { name, namespace }: OfflineFlags): LocalApp['metadata'] {
  return { ...metadata, name: name ?? metadata.name, namespace: namespace ?? metadata.namespace ?? 'default' };
}

/** --engine replaces the inferred engine. An App's own steps take precedence, except over `plain`. */
function withEngine(spec: AppSpec, engine: OfflineFlags['engine']): AppSpec {
  const { template = [] } = spec;
  const decrypting = template.filter(({ sops }) => sops !== undefined);
  if (engine === 'plain') return { ...spec, template: decrypting };
  if (engine === undefined || decrypting.length < template.length) return spec;
  return { ...spec, template: [...template, { [engine === 'helm' ? 'helmTemplate' : engine]: {} }] };
}
