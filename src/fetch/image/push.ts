import type { JsonMap } from '../../api/json.ts';
import type { HttpAnswer, RequestLimits } from '../net/client.ts';
import { redirectTarget } from '../net/redirects.ts';
import { problem } from '../problem.ts';
import { OCI_MANIFEST, sha256Of } from './manifest.ts';
import type { Registry, RegistryContext, RegistryRequest } from './registry.ts';

const [CREATED, ACCEPTED, NOT_FOUND] = [201, 202, 404];
const MAX_ANSWER_BYTES = 2 ** 20;
const LAYER = 'application/vnd.oci.image.layer.v1.tar+gzip';

export interface Artifact {
  /** The media type of its config, by which registries tell kinds of artifact apart. */
  type: string;
  /** A tar.gz. */
  archive: Uint8Array;
}

/** Gives the digest of the manifest, which depends on the artifact alone. The tag is set last. */
export async function pushArtifact(
  registry: Registry,
  { limits, signal }: RegistryContext,
  tag: string,
  { type, archive }: Artifact,
): Promise<string> {
  const bounds = { maxBytes: MAX_ANSWER_BYTES, deadlineMs: limits.downloadMs, signal };
  const send = (request: Omit<RegistryRequest, keyof RequestLimits>): Promise<HttpAnswer> =>
    registry.exchange({ ...request, ...bounds }, async (answer) => answer);
  const put = (url: URL, body: Uint8Array, contentType: string): Promise<unknown> =>
    send({ url, method: 'PUT', body, headers: { 'content-type': contentType }, accept: [CREATED] });

  const pushBlob = async (mediaType: string, bytes: Uint8Array): Promise<JsonMap> => {
    const digest = sha256Of(bytes);
    const { status } = await send({ url: registry.urlOf(`blobs/${digest}`), method: 'HEAD', accept: [NOT_FOUND] });
    if (status === NOT_FOUND) {
      const uploads = registry.urlOf('blobs/uploads/');
      const location = (await send({ url: uploads, body: '', accept: [ACCEPTED] })).header('location');
      if (location === undefined) throw problem('NotRegistry', `${uploads.host} offers no upload`, 'Check the name.');
      const target = redirectTarget(uploads, location);
      // The rest of the query is the registry's state, and must go back as it came.
      target.search += `${target.search === '' ? '' : '&'}digest=${digest}`;
      await put(target, bytes, 'application/octet-stream');
    }
    return { mediaType, digest, size: bytes.length };
  };

  const [config, layer] = [await pushBlob(type, Buffer.from('{}')), await pushBlob(LAYER, archive)];
  const manifest = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: OCI_MANIFEST, config, layers: [layer] }));
  await put(registry.urlOf(`manifests/${tag}`), manifest, OCI_MANIFEST);
  return sha256Of(manifest);
}
