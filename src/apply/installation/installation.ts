import { Failure } from '../../api/failure.ts';
import { digestOf, listAt, textAt } from '../../api/json.ts';
import { ACTIONS, ANNOTATION, annotationOf, LABEL, ownerKey, stateNameOf, type Action } from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { JOBS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { whereIs } from '../failures.ts';
import { jobProgress } from '../health/workloads.ts';
import { isOfAttempt } from '../hooks/marks.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { installationKeyOf, installationOf, ownersOf, recordedState, recordState } from './known.ts';
import { afterSuccess, whyNotDue, type InstallationState } from './state.ts';
import { leaveStored, readStored, stateIn, writeStored } from './stored.ts';

/** The installation that one hook or step acts on, as the cluster shows it now. */
export class Installation {
  /** The last Job that started, if it is still there. */
  lastJob: KubeObject | undefined;
  private stored: KubeObject | undefined;

  private constructor(
    private readonly context: ApplyContext,
    private readonly plan: ApplyPlan,
    private readonly planned: PlannedObject,
    readonly action: Action,
  ) {}

  /** Undefined for an object that is not marked with an action. */
  static async of(context: ApplyContext, plan: ApplyPlan, planned: PlannedObject): Promise<Installation | undefined> {
    const action = actionOf(planned);
    return action && new Installation(context, plan, planned, action).read();
  }

  get key(): string {
    return installationKeyOf(this.planned.manifest);
  }

  get hasConfigMap(): boolean {
    return this.stored !== undefined;
  }

  /** It counts the success of `lastJob` even if no run saw that, as when a newer release had been waiting for it. */
  get state(): InstallationState | undefined {
    const { stored, lastJob } = this;
    if (stored === undefined) return recordedState(this.context, this.key);
    const saved = stateIn(stored);
    return saved && lastJob && jobProgress(lastJob).state === 'Healthy' ? afterSuccess(saved) : saved;
  }

  /** The digest of the deployed objects that carry the installation's label, and of the Job's images. */
  get inputs(): string {
    const objects = [...this.plan.objects.values()].filter(({ manifest }) => installationOf(manifest) === this.name);
    const containers = listAt(this.planned.manifest, 'spec', 'template', 'spec', 'containers');
    return digestOf([objects.map(({ digest }) => digest).sort(), containers.map((one) => textAt(one, 'image'))]);
  }

  async whyNotDue(): Promise<string | undefined> {
    const why = whyNotDue(this.action, this.state, this.inputs);
    if (why !== undefined || this.action === 'modify') return why;
    const [own, owners] = [ownerKey(this.context.owner), await ownersOf(this.context, this.key)];
    // The uninstall has a ConfigMap of its own, which is no sign that the App still has the installation.
    if (this.action !== 'uninstall' && owners.includes(own)) return undefined;
    const other = owners.find((owner) => owner !== own);
    return other && `the installation belongs to the App ${other}`;
  }

  /** Undefined removes the state. */
  async save(state: InstallationState | undefined): Promise<void> {
    const { context, stored, key } = this;
    if (state !== undefined) this.stored = await writeStored(context, key, stored, state);
    // A removal from the record comes first, or a restart in between would make the ConfigMap again from it.
    await recordState(context, key, state);
    if (state === undefined && stored !== undefined) this.stored = await leaveStored(context, stored, undefined);
  }

  private get name(): string {
    return installationOf(this.planned.manifest) ?? '';
  }

  private async read(): Promise<this> {
    const { context, name } = this;
    const { namespace } = this.planned.manifest.metadata;
    this.stored = await readStored(context, this.key);
    if (this.stored && installationOf(this.stored) !== name) {
      const cause = `the ConfigMap ${stateNameOf(name)} exists, and lacks the label ${LABEL.installation}: ${name}`;
      const hint = "That name is needed for the installation's state. Rename the ConfigMap, or change releaseName.";
      throw new Failure({ stage: 'hooks', reason: 'AlreadyExists', where: whereIs(this.planned), cause, hint });
    }
    const { job, attempt = '' } = (this.stored && stateIn(this.stored)) ?? {};
    const live = job ? await context.client.get(JOBS, { namespace, name: job }) : undefined;
    this.lastJob = live && isOfAttempt(live, attempt) ? live : undefined;
    return this;
  }
}

function actionOf(planned: PlannedObject): Action | undefined {
  const { manifest } = planned;
  const word = annotationOf(manifest, ANNOTATION.action);
  const action = ACTIONS.find((known) => known === word);
  if (word === undefined || (action && installationOf(manifest) && kindKeyOf(manifest) === 'Job.batch')) return action;
  const cause = `${ANNOTATION.action} must be one of ${ACTIONS.join(', ')}, on a Job with the label ${LABEL.installation}`;
  throw new Failure({ stage: 'hooks', reason: 'InvalidHook', where: whereIs(planned), cause });
}
