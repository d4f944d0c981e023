import { Failure } from '../../api/failure.ts';
import { digestOf, isMap, listAt, textAt } from '../../api/json.ts';
import {
  ACTIONS,
  AGENT_FIELD_MANAGER,
  ANNOTATION,
  annotationOf,
  LABEL,
  stateNameOf,
  type Action,
} from '../../api/marks.ts';
import { kindKeyOf, type KubeObject } from '../../api/object.ts';
import { CONFIG_MAPS, JOBS } from '../../kube/resources.ts';
import type { ApplyContext } from '../context.ts';
import { whereIs } from '../failures.ts';
import { jobProgress } from '../health/workloads.ts';
import { isOfAttempt } from '../hooks/marks.ts';
import type { ApplyPlan, PlannedObject } from '../plan/plan.ts';
import { installationKeyOf, installationOf, otherOwnerOf, recordedState, recordState } from './known.ts';
import { afterSuccess, whyNotDue, type InstallationState } from './state.ts';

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
    const { saved, lastJob } = this;
    if (saved === undefined) return recordedState(this.context, this.key);
    return lastJob && jobProgress(lastJob).state === 'Healthy' ? afterSuccess(saved) : saved;
  }

  /** The digest of the deployed objects that carry the installation's label, and of the Job's images. */
  get inputs(): string {
    const objects = [...this.plan.objects.values()].filter(({ manifest }) => installationOf(manifest) === this.name);
    const containers = listAt(this.planned.manifest, 'spec', 'template', 'spec', 'containers');
    return digestOf([objects.map(({ digest }) => digest).sort(), containers.map((one) => textAt(one, 'image'))]);
  }

  async whyNotDue(): Promise<string | undefined> {
    const why = whyNotDue(this.action, this.state, this.inputs);
    if (why !== undefined || this.action !== 'uninstall') return why;
    const other = await otherOwnerOf(this.context, this.key);
    return other && `the installation belongs to the App ${other}`;
  }

  /** Undefined deletes the state. A write fails if the ConfigMap has changed since it was read. */
  async save(data: InstallationState | undefined): Promise<void> {
    const { context, stored, name, namespace } = this;
    const metadata = { name: stateNameOf(name), namespace, labels: { [LABEL.installation]: name } };
    const query = { fieldManager: AGENT_FIELD_MANAGER };
    if (data === undefined) {
      // The record goes first, or a restart in between would make the ConfigMap again from it.
      await recordState(context, this.key);
      const { uid, resourceVersion } = stored?.metadata ?? {};
      if (stored) this.stored = await context.client.delete(CONFIG_MAPS, metadata, { uid, resourceVersion });
      return;
    }
    if (stored === undefined) {
      const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
      this.stored = await context.client.create(CONFIG_MAPS, configMap, query);
    } else if (data !== this.saved) this.stored = await context.client.update(CONFIG_MAPS, { ...stored, data }, query);
    await recordState(context, this.key, data);
  }

  private get name(): string {
    return installationOf(this.planned.manifest) ?? '';
  }

  private get namespace(): string | undefined {
    return this.planned.manifest.metadata.namespace;
  }

  private get saved(): InstallationState | undefined {
    return this.stored && (isMap(this.stored.data) ? this.stored.data : {});
  }

  private async read(): Promise<this> {
    const { context, namespace, name } = this;
    this.stored = await context.client.get(CONFIG_MAPS, { namespace, name: stateNameOf(name) });
    if (this.stored && installationOf(this.stored) !== name) {
      const cause = `the ConfigMap ${stateNameOf(name)} exists, and lacks the label ${LABEL.installation}: ${name}`;
      const hint = "That name is needed for the installation's state. Rename the ConfigMap, or change releaseName.";
      throw new Failure({ stage: 'hooks', reason: 'AlreadyExists', where: whereIs(this.planned), cause, hint });
    }
    const { job, attempt = '' } = this.saved ?? {};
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
