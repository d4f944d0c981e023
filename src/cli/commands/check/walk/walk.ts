// Follows given roots to their children, and to the Apps of the instances among their objects.
import { APP_API_VERSION, GROUP, type App } from '../../../../api/app.ts';
import { isInstanceOf, isPredefined, type Definition } from '../../../../api/definition.ts';
import { Failure } from '../../../../api/failure.ts';
import { textAt } from '../../../../api/json.ts';
import { groupOf, idOf, kindKeyOf, objectKey, type KubeObject } from '../../../../api/object.ts';
import type { AppSpec } from '../../../../api/spec/app.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import type { CheckedApp } from '../apps.ts';
import { findingOf, keyOf, nameOf } from '../findings.ts';
import { APPS_AT_ONCE, MAX_APPS, MAX_GENERATIONS } from '../limits.ts';
import { notChecked, remarkOf, type Remark } from '../render/unknown.ts';
import type { Finding, Location } from '../report.ts';
import { ancestorsOf, rootOf, type Visitor } from './visit.ts';
import { backingOf, checkedDefinition, checkedSpecOf, isMeantForTowline } from './specs.ts';

/** An object in a cluster. One that is applied by hand has no parent. */
type Member = Location & Pick<CheckedApp, 'scope' | 'home' | 'parent'> & { manifest: KubeObject };

export class Walk {
  readonly apps: CheckedApp[] = [];
  readonly findings: Finding[] = [];
  /** The API groups of the definitions that were found. */
  readonly groups = new Set<string>();
  /** The roots that a parent also deploys, from another file. */
  readonly replacedRoots = new Set<CheckedApp>();
  private readonly byKey = new Map<string, CheckedApp>();
  private readonly references = new Map<string, KubeObject>();
  /** Undefined for a definition that is not valid. */
  private readonly definitions = new Map<string, Definition | undefined>();
  private readonly due: CheckedApp[] = [];
  private possibleInstances: Member[] = [];

  constructor(
    private readonly visitor: Visitor,
    private readonly hasScopes: boolean,
  ) {}

  async from(byHand: readonly Omit<Member, 'home'>[]): Promise<this> {
    for (const object of byHand) await this.add({ ...object, home: '' });
    /** The Apps that lack a Secret or ConfigMap, which another App may yet render. */
    const waiting = new Set<CheckedApp>();
    const findings = new Map<CheckedApp, Finding[]>();
    for (;;) {
      await this.addInstances();
      const served = [...waiting].filter((app) => lackedBy(app).some((key) => this.find(app, key)));
      const batch = [...this.due.splice(0), ...served];
      await mapLimited(batch, APPS_AT_ONCE, async (app) =>
        findings.set(app, await this.visitor.visit(app, (key) => this.find(app, key))),
      );
      for (const app of batch) waiting.add(app);
      const ready = batch.length > 0 ? batch.filter((app) => lackedBy(app).length === 0) : goingOnAmong([...waiting]);
      if (batch.length + ready.length === 0) break;
      for (const parent of ready) {
        waiting.delete(parent);
        for (const { manifest, role, file = parent.file, line } of parent.objects) {
          if (role === 'deployed')
            await this.add({ manifest, file, line, scope: parent.scope, home: parent.target, parent });
        }
      }
    }
    for (const app of this.apps) this.findings.push(...(findings.get(app) ?? []));
    for (const member of this.possibleInstances) {
      const cause = this.whyNoInstance(member.manifest);
      if (cause !== undefined) await this.remark(member, notChecked('NeedsCluster', cause));
    }
    return this;
  }

  /** Undefined for an object that does not look like an instance. */
  private whyNoInstance(manifest: KubeObject): string | undefined {
    if (isPredefined(manifest))
      return `the AppDefinition ${textAt(manifest, 'spec', 'definitionRef', 'name')} is not in the checkout`;
    const isStray = this.groups.has(groupOf(manifest.apiVersion)) && !this.visitor.shared.kinds.hasCrd(manifest);
    return isStray ? 'no AppDefinition or CRD of the checkout gives this kind' : undefined;
  }

  /** What is applied by hand outside all scopes is taken to be in each. */
  private find({ scope, home }: Member, key: string): KubeObject | undefined {
    return this.references.get(`${scope}\0${home}\0${key}`) ?? this.references.get(`\0${home}\0${key}`);
  }

  private async add(member: Member): Promise<void> {
    const { manifest, scope, home } = member;
    const { apiVersion, kind } = manifest;
    const cluster = `${scope}\0${home}\0`;
    if (['Secret', 'ConfigMap'].includes(kindKeyOf(manifest)))
      this.references.set(cluster + objectKey(idOf(manifest)), manifest);
    if (groupOf(apiVersion) !== GROUP && !isMeantForTowline(manifest)) {
      // The group of a definition's kind has a dot.
      if (apiVersion.includes('.')) this.possibleInstances.push(member);
      return;
    }
    if (apiVersion === APP_API_VERSION && kind === 'App') {
      return this.addApp(member, () => ({ manifest: manifest as App, spec: checkedSpecOf(manifest) as AppSpec }));
    }
    try {
      if (kind === 'AppDefinition') {
        const [name, apiGroup] = ['name', 'apiGroup'].map((field) => textAt(manifest, 'spec', 'crd', field));
        const key = cluster + (apiGroup === undefined ? manifest.metadata.name : `${name}.${apiGroup}`);
        if (apiGroup !== undefined) this.groups.add(apiGroup);
        this.definitions.set(key, undefined).set(key, await checkedDefinition(manifest));
      } else {
        checkedSpecOf(manifest);
        if (isPredefined(manifest)) this.possibleInstances.push(member);
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await this.remark(member, remarkOf(error));
    }
  }

  private async addInstances(): Promise<void> {
    const members = this.possibleInstances;
    this.possibleInstances = [];
    for (const member of members) {
      const { manifest, scope, home } = member;
      const name = isPredefined(manifest) ? textAt(manifest, 'spec', 'definitionRef', 'name') : kindKeyOf(manifest);
      const key = [scope, ''].map((one) => `${one}\0${home}\0${name}`).find((one) => this.definitions.has(one));
      const definition = this.definitions.get(key ?? '');
      if (key === undefined) this.possibleInstances.push(member);
      else if (definition === undefined)
        await this.remark(member, notChecked('InvalidDefinition', 'its AppDefinition is not valid'));
      else if (isInstanceOf(definition, manifest)) {
        const { crd } = definition.spec;
        if (crd && manifest.apiVersion !== `${crd.apiGroup}/${crd.version}`) {
          const cause = `its AppDefinition has the version ${crd.version}, and serves another only if it once had that`;
          await this.remark(member, notChecked('NeedsCluster', cause, 'apiVersion'));
        }
        await this.addApp(member, () => backingOf(definition, manifest), manifest);
      }
    }
  }

  private async addApp(
    member: Member,
    check: () => Pick<CheckedApp, 'manifest' | 'spec'> | Promise<Pick<CheckedApp, 'manifest' | 'spec'>>,
    instance?: KubeObject,
  ): Promise<void> {
    const { scope, home, parent } = member;
    const app: CheckedApp = {
      ...member,
      manifest: member.manifest as App,
      instance,
      label: '',
      target: home,
      outcome: 'failed',
      objects: [],
    };
    let remark: Remark | undefined;
    try {
      Object.assign(app, await check());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      remark = remarkOf(error);
    }
    const key = instance ? `${instance.kind} ${keyOf({ home, manifest: instance as App })}` : keyOf(app);
    const first = this.byKey.get(`${scope}:${key}`);
    // An App that deploys itself is followed once. So is one that has two parents, which is a problem of theirs.
    if (first !== undefined && parent !== undefined) {
      if (first.parent === undefined && first !== rootOf(parent) && !this.replacedRoots.has(rootOf(parent)))
        this.replacedRoots.add(first);
      return;
    }
    app.label = this.hasScopes && scope !== '' ? `${scope}:${key}` : key;
    if (first !== undefined) {
      const cause = `this App is also declared in ${first.file}:${first.line}`;
      return void this.findings.push(
        await findingOf(this.visitor.tree, app, { level: 'problem', reason: 'DuplicateObject', cause }),
      );
    }
    this.byKey.set(`${scope}:${key}`, app);
    if (this.apps.push(app) > MAX_APPS) throw new Error(`the checkout leads to more than ${MAX_APPS} Apps`);
    const secret = app.spec?.cluster?.kubeconfigSecretRef;
    if (secret)
      app.target = [home, `${app.manifest.metadata.namespace}/${secret.name}/${secret.key}`].filter(Boolean).join('>');
    if (ancestorsOf(app).length >= MAX_GENERATIONS) {
      remark = {
        level: 'problem',
        reason: 'LimitExceeded',
        cause: `Apps deploy Apps more than ${MAX_GENERATIONS} levels deep`,
      };
    }
    if (remark === undefined) this.due.push(app);
    else
      this.findings.push({
        ...(await findingOf(this.visitor.tree, app, remark)),
        object: instance && nameOf(instance),
      });
  }

  private async remark({ manifest, parent, file, line }: Member, remark: Remark): Promise<void> {
    const finding = await findingOf(this.visitor.tree, { manifest, file, line, label: parent?.label }, remark);
    this.findings.push({ ...finding, object: nameOf(manifest) });
  }
}

/** The keys of the Secrets and ConfigMaps that the App asked for in vain. */
function lackedBy({ render }: CheckedApp): string[] {
  return [...(render?.references ?? [])].flatMap(([key, found]) => (found ? [] : key));
}

/** Once nothing else is left to do, Apps go on without what is optional: first one that may lead to what others lack. */
function goingOnAmong(waiting: readonly CheckedApp[]): CheckedApp[] {
  const lacked = new Set(waiting.flatMap(lackedBy));
  const rendered = waiting.filter(({ outcome }) => outcome === 'rendered');
  const first = rendered.find(({ objects }) => objects.some(({ id, key }) => id.group === GROUP || lacked.has(key)));
  return first === undefined ? rendered : [first];
}
