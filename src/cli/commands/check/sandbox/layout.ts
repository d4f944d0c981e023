import { Failure, type FailureDetails } from '../../../../api/failure.ts';
import { groupOf, kindKey, kindKeyOf, type GroupKind, type KubeObject } from '../../../../api/object.ts';
import { applyOptionsOf } from '../../../../api/spec/deploy.ts';
import type { ApplyContext } from '../../../../apply/context.ts';
import { changeIdOf } from '../../../../apply/hooks/change.ts';
import { definitionsIn, planFor, type ApplyPlan, type PlannedObject } from '../../../../apply/plan/plan.ts';
import { accountUsername } from '../../../../apply/rights.ts';
import { ApiResources, type ServedResource } from '../../../../kube/discovery.ts';
import type { CheckedApp, PlacedObject } from '../apps.ts';
import { isByHand, UNKNOWN_USER } from './by-hand.ts';
import { idOfApp } from './clusters.ts';
import { contextOf, type Sandbox } from './sandbox.ts';
import { withoutAddresses } from './services.ts';
import { crdOf } from './stored.ts';

/** An App, or whoever applies the objects beside a root App. */
export interface Deployer {
  id: string;
  app: CheckedApp;
  isByHand: boolean;
  user: string;
  context: ApplyContext;
  plan: ApplyPlan;
  entries: Entry[];
}

/** One object of one deployer. */
export interface Entry {
  /** The same on both sides. */
  id: string;
  deployer: Deployer;
  planned: PlannedObject;
  placed: PlacedObject;
  /** A hook, or a step of a plan. */
  isRun: boolean;
}

/** What one side puts into one cluster. */
export interface Layout {
  deployers: Deployer[];
  entries: Entry[];
  /** The entries of the base whose Apps the change does not deploy again. */
  untouched: Entry[];
  /** By key, the first of the entries and of the untouched ones that has it. An App's comes before one applied by hand. */
  declared: ReadonlyMap<string, Entry>;
  apis: DeclaredApis;
  /** The ids of the Apps that have no render. */
  unrendered: ReadonlySet<string>;
  /** The Apps whose renders the agent would refuse as a whole. */
  refused: { app: CheckedApp; failure: FailureDetails }[];
}

/** Plans each App's render as the agent does. */
export async function layoutOf(
  sandbox: Sandbox,
  apps: readonly CheckedApp[],
  untouchedApps: readonly CheckedApp[],
  base?: Layout,
): Promise<Layout> {
  const rendered = apps.filter(({ outcome }) => outcome === 'rendered');
  const manifests = rendered.flatMap(({ objects }) => objects.map(({ manifest }) => manifest));
  const apis = new DeclaredApis(await sandbox.discovery.apis(0), sandbox.builtInApis, manifests);
  const deployers: Deployer[] = [];
  const refused: Layout['refused'] = [];
  const staying = new Set(untouchedApps.map(idOfApp));
  for (const app of rendered) {
    try {
      deployers.push(await deployerOf(sandbox, app, apis));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      refused.push({ app, failure: error.details });
      staying.add(idOfApp(app));
    }
  }
  const entries = deployers.flatMap((deployer) => deployer.entries);
  const untouched = base?.entries.filter(({ deployer }) => staying.has(deployer.id)) ?? [];
  const byHandLast = (a: Entry, b: Entry): number => Number(a.deployer.isByHand) - Number(b.deployer.isByHand);
  const declared = new Map(
    [...entries, ...untouched]
      .sort(byHandLast)
      .reverse()
      .map((entry) => [entry.planned.key, entry]),
  );
  const unrendered = new Set(apps.filter(({ outcome }) => outcome !== 'rendered').map(idOfApp));
  return { deployers, entries, untouched, declared, apis, unrendered, refused };
}

/** The declared objects of one kind. */
export function declaredOfKind({ declared }: Layout, kind: string): Entry[] {
  return [...declared.values()].filter(({ planned }) => kindKey(planned.id) === kind);
}

async function deployerOf(sandbox: Sandbox, app: CheckedApp, apis: ApiResources): Promise<Deployer> {
  const { objects } = app;
  const { namespace, name } = app.manifest.metadata;
  const remote = app.spec?.cluster !== undefined;
  const user =
    remote || isByHand(app) ? UNKNOWN_USER : accountUsername({ namespace, name: app.spec?.serviceAccountName ?? '' });
  const owner = { namespace, name, remote };
  // The objects are in their namespaces already.
  const placed = { intoNs: undefined, mapNs: undefined, confine: undefined };
  const options = { ...applyOptionsOf(app.spec ?? {}), ...placed };
  const placement = { owner, options, defaultNamespace: namespace };
  const change = await changeIdOf(objects, placement);
  const portable = objects.map((object) => ({ ...object, manifest: withoutAddresses(object.manifest) }));
  const plan = await planFor({ objects: portable, placement, change }, sandbox.discovery, apis);
  const context = contextOf(sandbox, { app: app.manifest, owner, options, user });
  const id = idOfApp(app);
  const deployer: Deployer = { id, app, isByHand: isByHand(app), user, context, plan, entries: [] };
  const runs = new Map([...plan.runs.values()].flat(2).map((planned) => [planned.key, planned]));
  deployer.entries = [...plan.waves.flat(2), ...runs.values()].flatMap((planned) => {
    const [placed, isRun] = [objects[planned.index], runs.get(planned.key) === planned];
    const entry = placed && { id: `${id} ${isRun} ${planned.key}`, deployer, planned, placed, isRun };
    return (planned.external === undefined && entry) || [];
  });
  return deployer;
}

/** What a server serves, with the kinds that these objects define in place of any that it has of the same name. */
export class DeclaredApis extends ApiResources {
  readonly builtInGroups: ReadonlySet<string>;
  readonly builtInKinds: readonly string[];
  private readonly defined = new Map<string, ServedResource[]>();

  constructor(
    private readonly served: ApiResources,
    builtIn: ApiResources,
    manifests: readonly KubeObject[],
  ) {
    super([]);
    this.builtInGroups = new Set(builtIn.groupVersions.map(groupOf));
    this.builtInKinds = builtIn.preferredVersions().map(({ kind }) => kind);
    for (const manifest of manifests.toReversed()) {
      const versions = definitionsIn(crdOf(manifest) ?? manifest).map(([, { resource }]) => resource);
      if (versions[0] !== undefined) this.defined.set(kindKeyOf(versions[0]), versions);
    }
  }

  override versionsOf(kind: GroupKind): readonly ServedResource[] {
    return this.defined.get(kindKey(kind)) ?? this.served.versionsOf(kind);
  }
}
