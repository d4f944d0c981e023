import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { textAt } from '../../../../api/json.ts';
import { kindKeyOf, type KubeObject } from '../../../../api/object.ts';
import { append } from '../../../../host/groups.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { convert } from '../convert.ts';
import type { Checkout, Conversion, Tool } from '../tool.ts';
import { fromKapp } from './app.ts';

const APP = 'App.kappctrl.k14s.io';
const PACKAGE_INSTALL = 'PackageInstall.packaging.carvel.dev';
const MAX_APPS = 5000;
/** So many hosts that do not answer cost one timeout together. */
const PARALLEL_RENDERS = 64;

export const KAPP: Tool = { converters: new Map([[APP, fromKapp]]), read };

/** kapp-controller has no root of its own: the roots are the Apps in files that no other App deploys. */
async function read(checkout: Checkout): Promise<Conversion[]> {
  const found = checkout.found.filter(({ object }) => deploys(object));
  const generated = new Set<string>();
  await mapLimited(found, PARALLEL_RENDERS, async ({ object }) => {
    for (const child of await childrenOf(object, checkout)) {
      // The file may leave the namespace to the parent. An App that deploys itself is still a root.
      const keys = [keyOf(child), `/${child.metadata.name}`];
      if (!keys.includes(keyOf(object))) for (const key of keys) generated.add(key);
    }
  });
  const roots = found.filter(({ object }) => !generated.has(keyOf(object)));
  // Two Apps of one name can only be in two clusters, which are then told apart by their folders.
  const isSeveral = new Set(roots.map(({ object }) => keyOf(object))).size < roots.length;
  const clusters = new Map<string, KubeObject[]>();
  for (const { object, path } of roots.length > 0 ? roots : found) {
    const cluster = isSeveral ? posix.dirname(path) : '';
    append(clusters, cluster, object);
  }
  const conversions: Conversion[] = [];
  for (const [cluster, queue] of clusters) {
    const seen = new Map<string, KubeObject>();
    for (const object of queue) {
      const twin = seen.get(`${object.kind}/${keyOf(object)}`);
      if (twin !== undefined && isDeepStrictEqual(twin.spec, object.spec)) continue;
      if (seen.size >= MAX_APPS) throw new Error(`the checkout leads to more than ${MAX_APPS} Apps of kapp-controller`);
      seen.set(`${object.kind}/${keyOf(object)}`, object);
      const conversion = { ...conversionOf(object), cluster };
      conversions.push(twin ? { ...conversion, apps: [], failure: 'an earlier App has the same name' } : conversion);
      if (twin === undefined) queue.push(...(await childrenOf(object, checkout)));
    }
  }
  return conversions;
}

function deploys(object: KubeObject): boolean {
  return [APP, PACKAGE_INSTALL].includes(kindKeyOf(object));
}

function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

function conversionOf(object: KubeObject): Omit<Conversion, 'cluster'> {
  const refuse = (): never => {
    throw new Error('its App is only in the cluster. Convert that with migrate -f.');
  };
  return convert(object, kindKeyOf(object) === APP ? fromKapp : refuse, { find: () => undefined });
}

async function childrenOf(object: KubeObject, checkout: Checkout): Promise<KubeObject[]> {
  const [app] = conversionOf(object).apps;
  const render = app && (await checkout.render(app));
  if (app === undefined || render?.state !== 'rendered' || app.spec.cluster !== undefined) return [];
  const into = textAt(app.spec, 'deploy', '0', 'apply', 'intoNs');
  const usual = textAt(app.spec, 'defaultNamespace') ?? app.namespace;
  return render.objects.filter(deploys).map((child) => {
    return { ...child, metadata: { ...child.metadata, namespace: into ?? child.metadata.namespace ?? usual } };
  });
}
