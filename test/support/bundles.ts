import { createHash } from 'node:crypto';
import type { JsonMap } from '../../src/api/json.ts';
import { OCI_MANIFEST } from '../../src/fetch/image/manifest.ts';

export const digestFor = (text: string): string => `sha256:${createHash('sha256').update(text).digest('hex')}`;

/** The text of a bundle.json, with these fields over those of the smallest bundle. */
export function bundleJson(fields: JsonMap = {}): string {
  const invocationImages = [{ image: 'example.com/installer:1' }];
  return JSON.stringify({ schemaVersion: 'v1.2.0', name: 'shop', version: '1.0.0', invocationImages, ...fields });
}

/** Parameters that each have a definition of their own name. One without a destination goes to its name in capitals. */
export function parameters(all: Record<string, JsonMap & { schema?: unknown }>): JsonMap {
  const entries = Object.entries(all);
  return {
    definitions: Object.fromEntries(entries.map(([name, { schema = { type: 'string' } }]) => [name, schema])),
    parameters: Object.fromEntries(
      entries.map(([name, { schema: _schema, ...rest }]) => [
        name,
        { definition: name, destination: { env: name.toUpperCase() }, ...rest },
      ]),
    ),
  };
}

/** An image that is in the repository already. Without `component` it is the invocation image. */
interface Copy {
  digest: string;
  component?: string;
}

/** Publishes a bundle as CNAB's chapter 201 lays it out, to a registry that asks for no login. Gives the index's digest. */
export async function pushBundle(repository: string, tag: string, text: string, copies: Copy[] = []): Promise<string> {
  const base = `http://${repository.replace('/', '/v2/')}`;
  const send = async (url: string, init: RequestInit): Promise<Response> => {
    const response = await fetch(url, init);
    if (!response.ok) throw new Error(`${init.method} ${url}: ${response.status} ${await response.text()}`);
    return response;
  };
  const descriptorOf = (mediaType: string, body: string): JsonMap & { digest: string } => ({
    mediaType,
    digest: digestFor(body),
    size: Buffer.byteLength(body),
  });
  const pushManifest = async (mediaType: string, fields: JsonMap, name?: string): Promise<{ digest: string }> => {
    const body = JSON.stringify({ schemaVersion: 2, ...fields });
    const headers = { 'content-type': mediaType };
    await send(`${base}/manifests/${name ?? digestFor(body)}`, { method: 'PUT', body, headers });
    return descriptorOf(mediaType, body);
  };

  const upload = (await send(`${base}/blobs/uploads/`, { method: 'POST' })).headers.get('location');
  await send(`${upload}&digest=${digestFor(text)}`, { method: 'PUT', body: text });
  const blob = descriptorOf('application/vnd.cnab.config.v1+json', text);
  const config = await pushManifest(OCI_MANIFEST, { config: blob, layers: null });
  const manifests: JsonMap[] = [{ ...config, annotations: { 'io.cnab.manifest.type': 'config' } }];
  for (const { digest, component } of copies) {
    const accept = `${OCI_MANIFEST}, application/vnd.docker.distribution.manifest.v2+json`;
    const image = await send(`${base}/manifests/${digest}`, { method: 'GET', headers: { accept } });
    const type = component === undefined ? 'invocation' : 'component';
    const annotations = { 'io.cnab.manifest.type': type, 'io.cnab.component.name': component };
    manifests.push({ ...descriptorOf(image.headers.get('content-type') ?? '', await image.text()), annotations });
  }
  return (await pushManifest('application/vnd.oci.image.index.v1+json', { manifests }, tag)).digest;
}
