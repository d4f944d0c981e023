// An installation is what Jobs make outside the App's objects, as a CNAB bundle does. It can outlive an App, and can
// be added to one that is long deployed, so its state is kept apart from the App.
import { randomBytes } from 'node:crypto';
import { ANNOTATION, annotationOf, type Action } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';

/** The data of the ConfigMap that exists from the start of the first install until an uninstall has succeeded. */
export interface InstallationState {
  /** New for each Job that starts. The Jobs may read it. */
  revision?: string;
  /** The last Job that started, and the attempt that it belongs to. */
  job?: string;
  attempt?: string;
  /** Set while the last Job is the first install, so that no earlier Job can have made anything. */
  first?: 'true';
  /** Set once an install has succeeded. */
  installed?: 'true';
  /** The digest of the inputs of an install or upgrade, until it has succeeded. */
  pending?: string;
  /** The same once it has succeeded, and until the next install, upgrade or uninstall starts. */
  deployed?: string;
}

export interface Start {
  action: Action;
  job: string;
  attempt: string;
  inputs: string;
  revision: string;
}

/** Why a Job has nothing to do, or undefined if it is to run. */
export function whyNotDue(action: Action, state: InstallationState | undefined, inputs: string): string | undefined {
  if (action === 'modify') return undefined;
  if (action === 'uninstall') return state ? undefined : 'no install has begun';
  if (action === 'install') return state?.installed && 'an install has succeeded';
  if (!state?.installed) return 'no install has succeeded yet';
  return state.deployed === inputs ? 'its inputs have not changed' : undefined;
}

/** Whether an action may delete the installation's Job if that is stuck, instead of waiting for it. */
export function mayDisplace(action: Action, job: KubeObject): boolean {
  // A deploy makes its Job again, so the two would keep deleting each other's.
  return action !== 'modify' || annotationOf(job, ANNOTATION.action) === 'modify';
}

/** A Job that fails may leave anything behind, so what was deployed before it no longer counts. */
export function afterStart(state: InstallationState | undefined, { action, inputs, ...job }: Start): InstallationState {
  if (state === undefined && action === 'install') return { ...job, first: 'true', pending: inputs };
  const started = { ...job, installed: state?.installed };
  if (action === 'modify') return { ...started, deployed: state?.deployed };
  return action === 'uninstall' ? started : { ...started, pending: inputs };
}

/** Returns `state` itself if the success changes nothing. */
export function afterSuccess(state: InstallationState): InstallationState {
  const { pending, first: _first, ...rest } = state;
  return pending === undefined ? state : { ...rest, installed: 'true', deployed: pending };
}

const ULID_DIGITS = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';

/** A ULID, as the CNAB specification recommends. */
export function newRevision(now: number): string {
  const bits = (BigInt(now) << 80n) | BigInt(`0x${randomBytes(10).toString('hex')}`);
  return bits
    .toString(32)
    .padStart(26, '0')
    .replace(/./g, (digit) => ULID_DIGITS.charAt(Number.parseInt(digit, 32)));
}
