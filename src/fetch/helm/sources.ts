import type { HelmChartSpec } from '../../api/spec/sources.ts';
import { versionOf } from '../../api/versions.ts';
import { parseImageReference } from '../image/reference.ts';
import { imageRemote } from '../image/sources.ts';
import { accessTo, identityOf, parseHttpUrl } from '../net/access.ts';
import { secretIn } from '../net/secret.ts';
import { problem } from '../problem.ts';
import type { RemotePool } from '../shared/pool.ts';
import { RemoteSource } from '../shared/source.ts';
import type { OpenSource } from '../source.ts';
import type { Checkout } from '../store/store.ts';
import type { FolderNode } from '../tree/nodes.ts';
import { checkConstraints } from '../versions.ts';
import { HelmRemote } from './remote.ts';

/** The source's top-level folder is the one that holds Chart.yaml. */
export function helmChartSources(remotes: RemotePool): OpenSource<HelmChartSpec> {
  return ({ name, version = '', repository }, references, subscription) => {
    const secret = secretIn(repository.secretRef, references);
    const text = repository.url.trim();
    checkConstraints({ constraints: version }, 'version');
    const common = { root: '', subscription, describe: () => 'the chart', prepare: checkChart };
    if (text.startsWith('oci://')) {
      const { url } = parseImageReference(`${text.replace(/\/+$/, '')}/${name}`, secret?.ca() !== undefined);
      const ref = versionOf(version) ? version.replace('+', '_') : { constraints: version };
      return new RemoteSource({ ...common, selection: { ref }, remote: imageRemote(remotes, url, secret) });
    }
    const access = accessTo(parseHttpUrl(text), secret);
    const remote = remotes.get('helm', identityOf(access), (context) => new HelmRemote(access, context));
    return new RemoteSource({ ...common, selection: { ref: { name, version } }, remote });
  };
}

async function checkChart({ top }: Checkout): Promise<FolderNode> {
  if (await top.child('Chart.yaml')) return top;
  throw problem('InvalidDownload', 'the download has no Chart.yaml', 'Publish it with helm package.');
}
