import { describeFailure, type FailureDetails } from '../../../../api/failure.ts';
import { describeObject, idOf, objectKey } from '../../../../api/object.ts';
import { someOf } from '../../../../api/wording.ts';
import { unknownKind } from '../../../../apply/failures.ts';
import { replaceObstacle } from '../../../../apply/protection.ts';
import { accountNotFound } from '../../../../cloud/service-account.ts';
import type { CheckedApp } from '../apps.ts';
import type { Finding } from '../report.ts';
import type { Deploy } from './deploy.ts';
import { doubtAbout, whyMayBeServed } from './doubts.ts';
import type { Deployer, Entry } from './layout.ts';
import { excessesIn, replicasOf } from './quota.ts';
import { describeLack } from './rights.ts';
import { clusterIpOf } from './services.ts';
import { unknownsOf } from './unknowns.ts';
import { webhooksIn } from './webhooks.ts';
import type { Refusal } from './write.ts';

const GRANT = 'Grant that account the right.';
const IN_BASE = 'The base has this fault too, so it does not count against the change.';
const MAX_OTHERS_NAMED = 5;

type Said = Pick<FailureDetails, 'reason' | 'cause' | 'hint'>;

/** What the server said of a change, and what it could not say. */
export function findingsOf(deploy: Deploy, builtInRoles: ReadonlySet<string>): Finding[] {
  const { layout } = deploy;
  const webhooksOf = webhooksIn(layout);
  const ofEntries = layout.entries.flatMap((entry) => {
    if (entry.planned.resource === undefined) return ofUnknownKind(deploy, entry);
    const webhooks = webhooksOf(entry);
    const judge = (refusal: Refusal | undefined, earlier: Refusal | undefined): Finding[] => {
      if (refusal === undefined) return [];
      const doubt = doubtAbout({ deploy, entry, refusal, webhooks });
      if (doubt !== undefined) return [about(entry, 'notChecked', { ...refusal, hint: doubt })];
      const mayDiffer = deploy.isAffected(entry) || deploy.haveRolesChanged();
      return [
        blamed(deploy, entry, refusal, earlier !== undefined && (earlier.reason === refusal.reason || !mayDiffer)),
      ];
    };
    const [refusal, ofPod] = [deploy.refusals.get(entry.id), deploy.pods.get(entry.id)?.refusal];
    const isIdle = replicasOf(entry) === 0 && ofPod?.cause.includes('exceeded quota');
    const unknowns = [
      ...unknownsOf(layout, entry, builtInRoles),
      ...webhooks.map((webhook) => ({
        reason: 'WebhookNotCalled',
        cause: `the ${describeObject(idOf(webhook))} would judge it, and was not called`,
      })),
    ];
    return [
      ...judge(refusal && withAllVerbs(deploy, entry, refusal), deploy.base?.refusals.get(entry.id)),
      ...(refusal?.lacksRight ? [] : ofRights(deploy, entry)),
      ...(isIdle ? [] : judge(ofPod, deploy.base?.pods.get(entry.id)?.refusal)),
      ...ofClusterIp(deploy, entry),
      ...(deploy.isAffected(entry) ? unknowns.map((unknown) => about(entry, 'notChecked', unknown)) : []),
    ];
  });
  return merged([
    ...layout.refused.map(({ app, failure }) => aboutApp(app, 'problem', failure.reason, describeFailure(failure))),
    ...layout.deployers.flatMap((deployer) => ofDeployer(deploy, deployer)),
    ...ofEntries,
    ...ofQuotas(deploy),
    ...[...deploy.stuck].map(([{ entry, successor }, why]) => {
      const what = successor ? 'it left the source' : 'its App is removed';
      const said = Array.isArray(why)
        ? {
            reason: 'Forbidden',
            cause: `${what}, but ${describeLack(successor ?? entry.deployer, entry, why)}`,
            hint: GRANT,
          }
        : { ...why, cause: `${what}, but cannot be deleted: ${why.cause}` };
      return { ...about(entry, 'problem', said), app: (successor ?? entry.deployer).app.label || undefined };
    }),
  ]);
}

/** The server names only the first verb that it refuses, and each further one would cost another check. */
function withAllVerbs({ lacking }: Deploy, entry: Entry, refusal: Refusal): Refusal {
  const verbs = lacking.get(entry.id) ?? [];
  return refusal.lacksRight && verbs.length > 0
    ? { ...refusal, cause: describeLack(entry.deployer, entry, verbs) }
    : refusal;
}

/** A fault counts against the change unless the base has it too, in the same object. */
function blamed(deploy: Deploy, entry: Entry, said: Said, isInBase: boolean): Finding {
  if (deploy.isChanged(entry)) return about(entry, 'problem', said);
  if (isInBase) return about(entry, 'notChecked', { ...said, hint: IN_BASE });
  return about(entry, 'problem', {
    ...said,
    hint: 'The object is unchanged, but this change makes the cluster refuse it.',
  });
}

function ofUnknownKind(deploy: Deploy, entry: Entry): Finding[] {
  const { layout, earlier } = deploy;
  const why = whyMayBeServed(layout, entry);
  if (why === undefined) {
    const { details } = unknownKind(entry.planned, layout.apis);
    return [blamed(deploy, entry, details, earlier.get(entry.id)?.planned.resource === undefined)];
  }
  const cause = `${why}, so neither the fields nor the rights were checked`;
  return deploy.isAffected(entry) ? [about(entry, 'notChecked', { reason: 'UnknownKind', cause })] : [];
}

function ofRights({ lacking, base }: Deploy, entry: Entry): Finding[] {
  const verbs = lacking.get(entry.id) ?? [];
  const lost = verbs.filter((verb) => !base?.lacking.get(entry.id)?.includes(verb));
  if (verbs.length === 0) return [];
  const cause = describeLack(entry.deployer, entry, lost.length > 0 ? lost : verbs);
  return [
    about(entry, lost.length > 0 ? 'problem' : 'notChecked', {
      reason: 'Forbidden',
      cause,
      hint: lost.length > 0 ? GRANT : IN_BASE,
    }),
  ];
}

/** The sandbox's Services have addresses of its own, so the server cannot tell this. */
function ofClusterIp({ base }: Deploy, entry: Entry): Finding[] {
  const earlier = base?.layout.declared.get(entry.planned.key)?.placed.manifest;
  const [before, after] = [earlier && clusterIpOf(earlier), clusterIpOf(entry.placed.manifest)];
  if (earlier === undefined || before === undefined || after === undefined || before === after) return [];
  const hint = replaceObstacle(entry.placed.manifest, earlier);
  const cause = `spec.clusterIP may not change once set, and is ${before} in the base`;
  return hint === undefined ? [] : [about(entry, 'problem', { reason: 'ImmutableField', cause, hint })];
}

function ofDeployer(deploy: Deploy, { app, user, entries, isByHand, id }: Deployer): Finding[] {
  if (isByHand) return [];
  const account = deploy.accounts.get(user);
  const isPruned = (key: string): boolean =>
    deploy.leftovers.some(({ entry, isKept }) => entry.planned.key === key && !isKept);
  if (
    account !== undefined &&
    account.entry === undefined &&
    account.id.name !== 'default' &&
    isPruned(objectKey(account.id))
  ) {
    const { details, message } = accountNotFound(account.id, 'This change removes it.');
    return [aboutApp(app, 'problem', details.reason, message)];
  }
  const findings: Finding[] = [];
  const isAffected = entries.some(
    (entry) => deploy.isAffected(entry) || deploy.earlier.get(entry.id)?.deployer.user !== user,
  );
  if (account === undefined && isAffected)
    findings.push(
      aboutApp(app, 'notChecked', 'UnknownRights', 'it deploys with a kubeconfig, whose rights are not known'),
    );
  if (account?.undeclared !== undefined && (isAffected || deploy.haveRolesChanged())) {
    const message = `its rights are not known: the checkout does not declare the ${describeObject(account.undeclared)}`;
    findings.push(aboutApp(app, 'notChecked', 'UnknownRights', message));
  }
  if (deploy.base?.layout.unrendered.has(id)) {
    const message = 'the base has no render of it, so its objects were tried as new ones, and no prune was tried';
    findings.push(aboutApp(app, 'notChecked', 'UnknownBase', message));
  }
  return findings;
}

function ofQuotas(deploy: Deploy): Finding[] {
  const { base } = deploy;
  const earlier = base === undefined ? [] : excessesIn(base.layout, base.pods);
  return excessesIn(deploy.layout, deploy.pods).map(({ quota, resource, limit, ratio, workloads }) => {
    const before = earlier.find(
      (other) => other.quota.planned.key === quota.planned.key && other.resource === resource,
    );
    const isInBase = before !== undefined && before.ratio >= ratio;
    const names = someOf(
      workloads.map(({ planned }) => `${planned.id.kind} ${planned.id.name}`),
      MAX_OTHERS_NAMED,
    );
    const cause = `the pods of ${names} need more ${resource} than the ${limit} that the ${describeObject(quota.planned.id)} allows`;
    const entry = workloads.find((workload) => deploy.isChanged(workload)) ?? quota;
    return about(entry, isInBase ? 'notChecked' : 'problem', {
      reason: 'QuotaExceeded',
      cause,
      hint: isInBase ? IN_BASE : undefined,
    });
  });
}

function about({ deployer, planned, placed }: Entry, level: Finding['level'], { reason, cause, hint }: Said): Finding {
  const { apiVersion, kind, metadata } = planned.manifest;
  // What another source gave has no place of its own in the checkout.
  const { file, line } = placed.file === undefined ? deployer.app : placed;
  const object = { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
  const message = hint === undefined ? cause : `${cause.replace(/\.$/, '')}. ${hint}`;
  return { level, reason, app: deployer.app.label || undefined, object, file, line, message };
}

function aboutApp(
  { label, file, line }: CheckedApp,
  level: Finding['level'],
  reason: string,
  message: string,
): Finding {
  return { level, reason, app: label || undefined, file, line, message };
}

/** What is not checked in the same way for several objects of an App is said once, at the first. */
function merged(findings: readonly Finding[]): Finding[] {
  const groups = new Map<unknown, [Finding, ...Finding[]]>();
  for (const finding of findings) {
    const key = finding.level === 'problem' ? finding : JSON.stringify([finding.app, finding.message]);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [finding]);
    else group.push(finding);
  }
  return [...groups.values()].map(([first, ...others]) => {
    const names = others.flatMap(({ object }) => (object ? `${object.kind} ${object.name}` : []));
    if (names.length === 0) return first;
    return {
      ...first,
      message: `${first.message.replace(/\.$/, '')}. The same goes for ${someOf(names, MAX_OTHERS_NAMED)}.`,
    };
  });
}
