import { isFullChartVersion } from '../../api/chart-versions.ts';
import { Failure } from '../../api/failure.ts';
import type { HelmChartSpec } from '../../api/spec/sources.ts';
import { parseImageReference } from '../image/reference.ts';
import type { TagRef } from '../image/remote.ts';
import { openInRegistry } from '../image/sources.ts';
import { accessTo, identityOf, parseHttpUrl, trimmedUrl } from '../net/access.ts';
import { secretIn } from '../net/secret.ts';
import { invalid, problem } from '../problem.ts';
import { RemoteSource, type Selection } from '../shared/source.ts';
import type { Source, SourceContext } from '../source.ts';
import type { Checkout } from '../store/store.ts';
import type { FolderNode } from '../tree/nodes.ts';
import { checkConstraints } from '../versions.ts';
import { HelmRemote, tagOf, type ChartRef, type ChartTarget } from './remote.ts';

/** The source's top-level folder is the one that holds Chart.yaml. */
export function openHelmChart(spec: HelmChartSpec, context: SourceContext): Source {
  const { remotes, references, subscription, pin } = context;
  const { name, version = '', repository, verification } = spec;
  const secret = secretIn(repository.secretRef, references);
  const text = trimmedUrl(repository.url);
  checkConstraints({ constraints: version, among: 'charts' }, 'version');
  const common = { root: '', describe: () => 'the chart', prepare: checkChart };
  if (text.startsWith('oci://')) {
    const { url } = parseImageReference(`${text.replace(/\/+$/, '')}/${name}`, secret?.ca() !== undefined);
    const ref: TagRef = isFullChartVersion(version) ? tagOf(version) : { constraints: version, among: 'chartTags' };
    return openInRegistry(url, { ...repository, verification }, context, { ...common, selection: { ref } });
  }
  const hint = 'Use a repository whose url starts with oci://.';
  if (verification) throw invalid('InvalidSource', 'only a chart in a registry can be verified', hint, 'verification');
  if (repository.provider)
    throw invalid('InvalidSource', 'a provider signs in only to a registry', hint, 'repository.provider');
  const url = parseHttpUrl(text, { query: true });
  const access = accessTo(url, secret);
  const identity = [...identityOf(access), url.search];
  const remote = remotes.get('helm', identity, (shared) => new HelmRemote(access, url.search, shared));
  const selection = pin ? pinnedSelection(name, pin.revision) : { ref: { name, version } };
  return new RemoteSource({ ...common, selection, remote, subscription });
}

/** Only the index knows where a version's archive is. `revision` is `VERSION@DIGEST`, or the version alone. */
function pinnedSelection(name: string, revision: string): Selection<ChartRef, ChartTarget> {
  const [version = ''] = revision.split('@');
  return {
    ref: { name, version },
    settle(found) {
      if (found instanceof Failure) throw found;
      if (found.revision === revision) return found;
      const cause = `${name} ${version} was published again after it was verified, and is now ${found.revision}`;
      throw problem('VersionNotFound', cause, 'Let the earlier stage verify it, or promote it by hand.');
    },
  };
}

async function checkChart({ top }: Checkout): Promise<FolderNode> {
  if (await top.child('Chart.yaml')) return top;
  // Under any layer type but Helm's current one, the chart is still in the folder that helm package put it in.
  const [[, folder] = [], ...others] = await top.children();
  if (others.length === 0 && folder?.kind === 'folder' && (await folder.child('Chart.yaml'))) return folder;
  throw problem('InvalidDownload', 'the download has no Chart.yaml', 'Publish it with helm package.');
}
