// Which declared Apps are roots shows only once their parents are rendered. So a side is walked again until nothing changes.
import { APP_KIND, appKey, GROUP, type App } from '../../../../api/app.ts';
import { digestOf } from '../../../../api/json.ts';
import { groupOf, idOf, kindKeyOf, objectKey, type KubeObject } from '../../../../api/object.ts';
import { someOf } from '../../../../api/wording.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import type { CheckedApp, Declared, PlacedObject, Side } from '../apps.ts';
import { keyOf, messageOf, nameOf } from '../findings.ts';
import { append, groupBy } from '../../../../host/groups.ts';
import type { Finding } from '../report.ts';
import { Deployers, pathsAbove } from './deployers.ts';
import type { Scan } from './scan.ts';
import { furtherScopes, namedScopeOf, scopeOf } from './scopes.ts';
import { rootOf, type Visitor } from './visit.ts';
import { Walk } from './walk.ts';

export interface Survey extends Side {
  /** For each file with an App or instance that another App deploys, the file of that App's root. */
  deployed: Map<string, string>;
  scan: Scan;
  /** The value of `Kinds.corrections` with which its objects were placed. */
  corrections: number;
}

const isApp = ({ manifest }: { manifest: KubeObject }): boolean => kindKeyOf(manifest) === APP_KIND;
const placeOf = ({ file, line }: Partial<Declared>): string => `${file}:${line}`;

/** No App in one of the `excluded` files is a root. Those that are `running` are roots, although no file has them. */
export async function survey(
  scan: Scan,
  visitor: Visitor,
  excluded: ReadonlySet<string> = new Set(),
  running: readonly Declared[] = [],
): Promise<Survey> {
  const { kinds } = visitor.shared;
  /** With each root, its manifest as it is applied. */
  const roots = new Map(running.map((root) => [root, root.manifest]));
  const [tried, rendered] = [new Set<Declared>(), new Set<Declared>()];
  const inferred = new Set<string>();
  let beside: Declared[] = [];
  for (;;) {
    const { corrections } = kinds;
    const named = [...roots.keys()].filter(isApp).flatMap(({ file }) => namedScopeOf(file) ?? []);
    const scopes = new Set([...named, ...inferred]);
    const byHand = [...beside.map((one) => [one, kinds.placedByHand(one.manifest)] as const), ...roots].map(
      ([{ file, line }, manifest]) => ({ manifest, file, line, scope: scopeOf(file, scopes) }),
    );
    const walk = await new Walk(visitor, scopes.size > 1).from(byHand);
    const deployers = new Deployers(walk.apps, visitor, scan);
    const families = groupBy(walk.apps, (app) => placeOf(rootOf(app)));
    const state = (): string => digestOf([tried.size, roots.size, rendered.size, inferred.size, beside.map(placeOf)]);
    const before = state();

    const dropped = new Set<string>();
    // A root that another App is known to deploy goes first, so that it cannot push out its own parent.
    const isDeployed = (root: Declared): number =>
      Number(deployers.deploying(root).some((app) => placeOf(rootOf(app)) !== placeOf(root)));
    for (const [root, manifest] of [...roots].reverse().sort(([a], [b]) => isDeployed(b) - isDeployed(a))) {
      const isOther = (app: CheckedApp): boolean =>
        placeOf(rootOf(app)) !== placeOf(root) && !dropped.has(placeOf(rootOf(app)));
      // The copy of a cluster's folder deploys the original until its subPath is changed.
      const isCopy = (app: CheckedApp): boolean =>
        !app.parent &&
        keyOf(app) === appKey((manifest as App).metadata) &&
        deployers.deploying(root).some((own) => placeOf(own) === placeOf(root));
      if (deployers.claiming(root).some((app) => isOther(app) && !isCopy(app))) {
        roots.delete(root);
        dropped.add(placeOf(root));
      }
      const own = roots.has(root) && !rendered.has(root) && asRenderedBy(deployers.deploying(root), root);
      if (!own || digestOf(own) === digestOf(manifest)) continue;
      roots.set(root, own);
      rendered.add(root);
    }
    const declared = (await mapLimited([GROUP, ...walk.groups], 1, (group) => scan.objectsOf(group))).flat();
    if (state() === before) {
      const apps = byHand.filter(isApp).map((root) => ({ ...root, keys: keysOf(root, families.get(placeOf(root))) }));
      for (const scope of furtherScopes(apps)) inferred.add(scope);
    }
    if (state() === before) {
      const replaced = new Set([...walk.replacedRoots].map(placeOf));
      for (const root of roots.keys()) if (replaced.has(placeOf(root))) roots.delete(root);
    }
    if (state() === before) {
      const left = declared.filter(
        (one) => !tried.has(one) && !one.isTemplate && !excluded.has(one.file) && deployers.claiming(one).length === 0,
      );
      for (const root of likeliestRoots(left, visitor)) {
        roots.set(root, kinds.placedByHand(root.manifest));
        tried.add(root);
      }
      beside = await besideRoots([...roots.keys()], scan, deployers, walk.groups);
    }
    if (state() !== before || corrections !== kinds.corrections) continue;

    const others = declared.filter((one) => !roots.has(one));
    const findings = [
      ...walk.findings,
      ...others.flatMap((one) => leftOut(one, deployers)),
      ...brokenFiles(scan, deployers),
    ];
    if (inferred.size > 0) findings.push(assumedClusters([...inferred].sort()));
    const deployed = others.flatMap((one) =>
      deployers.deploying(one).map((app) => [one.file, rootOf(app).file ?? ''] as const),
    );
    const isFollowed = new Set(walk.apps.filter(({ parent }) => !parent).map(placeOf));
    const loose = byHand.filter((one) => !isFollowed.has(placeOf(one)) && !isApp(one));
    for (const [scope, apps] of groupBy(
      walk.apps.filter(({ parent }) => !parent),
      (app) => app.scope,
    )) {
      const objects = loose.filter((one) => [scope, ''].includes(one.scope)).map(asPlaced);
      for (const app of apps) app.beside = objects;
    }
    return { apps: walk.apps, findings, deployed: new Map(deployed), scan, corrections };
  }
}

function asPlaced({ manifest, file, line }: Declared): PlacedObject {
  const id = idOf(manifest);
  return { manifest, origin: `${file}:${line}`, file, line, id, key: objectKey(id), role: 'deployed' };
}

/** A root that deploys itself ends up as it renders itself. */
function asRenderedBy(apps: readonly CheckedApp[], root: Declared): KubeObject | undefined {
  const { name, namespace } = root.manifest.metadata;
  const objects = isApp(root) ? apps.filter(({ target }) => target === '').flatMap((app) => app.objects) : [];
  return objects.find(
    (object) => isApp(object) && object.id.name === name && object.id.namespace === (namespace ?? object.id.namespace),
  )?.manifest;
}

/** Parents are tried before what may be their children, so that few Apps are rendered in vain. */
function likeliestRoots(declared: readonly Declared[], visitor: Visitor): Declared[] {
  const byFolder = new Map<string, Declared[]>();
  for (const one of declared) for (const folder of visitor.foldersOf(one.manifest)) append(byFolder, folder, one);
  const holdersOf = ({ file }: Declared): Declared[] => pathsAbove(file).flatMap((path) => byFolder.get(path) ?? []);
  const holders = new Map(declared.map((one) => [one, new Set(holdersOf(one))]));
  const parents = new Set([...holders.values()].flatMap((some) => [...some]));
  const readers = new Set([...byFolder.values()].flat());
  const outermost = declared.filter((one) =>
    [...(holders.get(one) ?? [])].every((other) => holders.get(other)?.has(one)),
  );
  const waves = [parents, readers].map((wanted) => outermost.filter((one) => wanted.has(one)));
  return waves.find(({ length }) => length > 0) ?? [...declared];
}

async function besideRoots(
  roots: readonly Declared[],
  scan: Scan,
  deployers: Deployers,
  groups: ReadonlySet<string>,
): Promise<Declared[]> {
  const lists = new Set(roots.filter(isApp).map(({ file }) => scan.filesBeside(file)));
  const files = [...lists].flat().filter((file) => deployers.around(file).length === 0);
  const objects = (await mapLimited(files, 1, (file) => scan.objectsIn(file))).flat();
  return objects.filter(({ manifest }) => ![GROUP, ...groups].includes(groupOf(manifest.apiVersion)));
}

/** The root's own key first. A second App of one name is not followed, so its family is only itself. */
function keysOf({ manifest }: Declared, family: readonly CheckedApp[] = []): string[] {
  const children = family.filter(({ target }) => target === '').flatMap(({ objects }) => objects.filter(isApp));
  return [...new Set([appKey((manifest as App).metadata), ...children.map(({ id }) => appKey(id))])];
}

function leftOut(declared: Declared, deployers: Deployers): Finding[] {
  const { manifest, file, line } = declared;
  const claiming = deployers.claiming(declared);
  const isExample = claiming.some(({ spec }) => spec?.template?.some(({ stack }) => stack)) && !isApp(declared);
  if (deployers.deploying(declared).length > 0 || isExample) return [];
  const parent = claiming.find(({ outcome }) => outcome !== 'rendered');
  const among = claiming[0] ? `, although it is among the files of the App ${claiming[0].label}` : '';
  const [reason, message] = parent
    ? ['ParentNotRendered', `the App ${parent.label}, which may deploy this, is not rendered`]
    : ['NotDeployed', `no App ${declared.isTemplate ? 'renders this template or patch' : 'deploys this'}${among}`];
  return [{ level: 'notChecked', reason, object: nameOf(manifest), file, line, message }];
}

/** An App reports the files that it reads, but stops at the first that is broken. */
function brokenFiles({ broken }: Scan, deployers: Deployers): Finding[] {
  return [...broken].flatMap(([file, { failure, isTemplate }]): Finding[] => {
    if ((isTemplate ? deployers.around(file) : deployers.readersOf(file)).length > 0) return [];
    const { stage, reason, where = '', cause, hint } = failure.details;
    const line = Number(where.slice(file.length + 1)) || undefined;
    if (isTemplate)
      return [{ level: 'notChecked', reason: 'NotDeployed', file, message: 'no App renders this template' }];
    return [
      { level: stage === 'fetch' ? 'notChecked' : 'problem', reason, file, line, message: messageOf({ cause, hint }) },
    ];
  });
}

function assumedClusters(scopes: readonly string[]): Finding {
  const message = `${someOf(scopes, 6)} have Apps of the same names, so they are taken for different clusters, and not compared. In clusters/NAME or with towline bootstrap, that needs no guess`;
  return { level: 'notChecked', reason: 'SeveralClusters', message };
}
