import type { App } from '../../api/app.ts';
import { parseRepositoryUrl } from '../../api/repository-url.ts';
import { commitOf } from '../../api/status.ts';
import { shortImages, shortRevision } from '../../api/wording.ts';
import { isCommitId } from '../../fetch/git/refs.ts';
import { commitUrlOf, withoutLogin } from './commit-url.ts';
import { MAX_OTHER_SOURCES, MAX_URL_LENGTH, type Version } from './message.ts';
import { plainLine } from './text.ts';

const MAX_LINE_LENGTH = 120;

/** The URL of the first git source, without credentials. */
export function repositoryUrlOf({ spec }: App): string | undefined {
  const url = spec.fetch.find(({ git }) => git !== undefined)?.git?.url;
  const safe = url && withoutLogin(url);
  return safe && safe.length <= MAX_URL_LENGTH ? safe : undefined;
}

/** A revision has one part for each source. */
export function versionOf(app: App, revision: string, images: readonly string[] = []): Version {
  const line = (text: string): string => plainLine(text, MAX_LINE_LENGTH);
  const { spec, status = {} } = app;
  const parts = revision.split(',');
  // A revision from before the sources were changed cannot be taken apart.
  if (parts.length !== spec.fetch.length) return { revision, others: [line(shortRevision(revision))] };
  const index = spec.fetch.findIndex(({ git }) => git !== undefined);
  const id = parts[index] ?? '';
  const sources = spec.fetch.map((source, at) => (at === index ? undefined : describeSource(source, parts[at] ?? '')));
  const others = [
    ...sources.filter((text) => text !== undefined),
    ...images.map((one) => `image ${shortImages([one])}`),
  ];
  const [known, repository] = [commitOf(status, revision), repositoryUrlOf(app)];
  const url = repository && commitUrlOf(repository, id);
  const commit = {
    id,
    subject: known && line(known.subject),
    author: known && line(known.author),
    url: url && url.length <= MAX_URL_LENGTH ? url : undefined,
  };
  return {
    revision,
    commit: isCommitId(id) ? commit : undefined,
    others: others.slice(0, MAX_OTHER_SOURCES).map(line),
  };
}

/** The revision of a chart or an image is `VERSION@DIGEST`, or one of the two. Inline files have no version. */
function describeSource(
  { git, helmChart, image, http }: App['spec']['fetch'][number],
  part: string,
): string | undefined {
  const version = shortRevision(part.replace(/@.*/, ''));
  if (helmChart) return `chart ${helmChart.name} ${version}`;
  if (image) return `artifact ${/\/([\w.-]+)(?::[\w.-]+)?(?:@sha256:\w+)?$/.exec(image.url)?.[1] ?? ''} ${version}`;
  if (git) return `repository ${parseRepositoryUrl(withoutLogin(git.url) ?? '').path.at(-1) ?? ''} ${version}`;
  return http && `download ${version}`;
}
