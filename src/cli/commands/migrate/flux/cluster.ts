import { isDeepStrictEqual } from 'node:util';
import { valueAt, type JsonMap } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import type { Find } from '../convert.ts';
import type { ConversionContext } from '../draft.ts';
import { Field, type Note } from '../field.ts';
import type { Checkout } from '../tool.ts';
import { Sources, type Mount } from './artifact.ts';
import { Files } from './files.ts';
import { FLUX_SYSTEM, keyOf, keyOfObject } from './kinds.ts';
import type { Layout } from './layout.ts';
import type { StandIns } from './stand-ins.ts';
import { Variables } from './variables.ts';

/** A Flux object, ConfigMap or Secret, as the cluster would hold it. */
export interface Deployed {
  object: KubeObject;
  /** The Kustomization that deploys it. A root has none. */
  parent?: Deployed;
  /** Flux or its operator makes it, so no file has it. */
  isImplied?: boolean;
  notes: Note[];
  /** Why it cannot be converted. */
  failure?: string;
  build?: Build;
}

/** The objects with which Flux starts in one cluster. */
export interface Root {
  /** The folder that names the cluster. */
  folder: string;
  seeds: Deployed[];
  /** The files that hold the seeds. */
  paths: string[];
  /** The URL that the root gives for the checkout's own repository. */
  url?: string;
  /** The folder of the checkout that is the top of the root's source. An artifact may hold only a part. */
  top?: string;
  /** The spec of the FluxInstance that makes the seeds. */
  instance?: JsonMap;
}

/** What a Kustomization gives. */
export interface Build {
  reading: SpecReader;
  layout: Layout;
  kustomize: JsonMap;
  /** The folders that its build may read. */
  folders: Mount[];
  /** Undefined if it could not be built. */
  objects?: KubeObject[];
  /** The same objects, before their variables are substituted. */
  written?: KubeObject[];
  /** The stable names that its App gives to generated objects, which other Apps read. */
  renames: Map<KubeObject, string>;
}

/** The objects that the roots of one cluster lead to. */
export class Cluster {
  readonly objects = new Map<string, Deployed>();
  readonly find: Find = (...address) => this.objects.get(keyOf(...address))?.object;
  readonly variables = new Variables(this.find);
  readonly files: Files;
  private installationJson: string | undefined;

  constructor(
    readonly name: string,
    readonly checkout: Checkout,
    readonly standIns: StandIns,
    private readonly instance?: JsonMap,
  ) {
    this.files = new Files(checkout, this.variables);
  }

  /** Of two Kustomizations that deploy one object, the first counts. */
  add(deployed: Deployed): boolean {
    const key = keyOfObject(deployed.object);
    const first = this.objects.get(key);
    if (first === undefined) this.objects.set(key, deployed);
    else if (first.parent && deployed.parent && !isDeepStrictEqual(first.object.spec, deployed.object.spec)) {
      const names = [first, deployed].map(({ parent }) => parent?.object.metadata.name).join(' and ');
      first.notes.push({
        field: '',
        text: `the Kustomizations ${names} both deploy it, and the first counts`,
        pauses: true,
      });
    }
    return first === undefined;
  }

  /** Whether one of Flux's controllers is started with this text in its flags. */
  hasFlag(text: string): boolean {
    return this.installation().includes(text);
  }

  /** The account that Flux uses for an object that names none, if its controllers are set up for tenants. */
  defaultAccount(): string | undefined {
    const installation = this.installation();
    const [, named] =
      /(?:--default-service-account=|"tenantDefaultServiceAccount":")([a-z0-9.-]+)/.exec(installation) ?? [];
    return named ?? (installation.includes('"multitenant":true') ? 'default' : undefined);
  }

  /** The Secret with which Flux decrypts for a Kustomization that names none. It lies in Flux's namespace. */
  defaultKeys(): { name: string; namespace: string } | undefined {
    const [, name] = /--sops-age-secret=([a-z0-9.-]+)/.exec(this.installation()) ?? [];
    const [root] = this.objects.values();
    return name === undefined ? undefined : { name, namespace: root?.object.metadata.namespace ?? FLUX_SYSTEM };
  }

  /** The objects that install Flux, as JSON. Call this only once all roots have been followed. */
  private installation(): string {
    const installs = (object: KubeObject): boolean =>
      object.kind === 'FluxInstance' ||
      (object.kind === 'Deployment' && /^(helm|kustomize)-controller$/.test(object.metadata.name)) ||
      (object.kind === 'HelmRelease' && valueAt(object, 'spec', 'values', 'instance', 'sync') !== undefined);
    const objects = (): KubeObject[] => [...this.objects.values()].flatMap(({ build }) => build?.objects ?? []);
    return (this.installationJson ??= JSON.stringify([this.instance, ...objects().filter(installs)]));
  }
}

/** Reads the spec of a Kustomization or a HelmRelease and its sources, and gathers the notes on all of them. */
export class SpecReader {
  readonly spec: Field;
  readonly sources: Sources;
  readonly context: ConversionContext;
  private readonly gathered: Note[] = [];
  private readonly opened: Field[] = [];

  constructor({ metadata, spec }: KubeObject, cluster: Cluster) {
    const open: ConversionContext['open'] = (...address) => {
      const found = cluster.objects.get(keyOf(...address));
      if (found === undefined) return undefined;
      if (found.failure !== undefined) throw new Error(`its ${found.object.kind} cannot be read: ${found.failure}`);
      const prefix = `its ${found.object.kind}'s `;
      this.gathered.push(...found.notes.map((note) => ({ ...note, field: prefix + (note.field || 'spec') })));
      const field = new Field(found.object.spec, this.gathered, prefix, ['spec']);
      this.opened.push(field);
      return field;
    };
    this.spec = new Field(spec, this.gathered, '', ['spec']);
    this.context = { name: metadata.name, namespace: metadata.namespace, account: undefined, open };
    this.sources = new Sources(this.context);
  }

  /** Call this once everything is read. */
  notes(): Note[] {
    for (const field of [this.spec, ...this.opened]) field.reportUnread();
    return this.gathered;
  }
}
