// What the page and the server say to each other about actions. The browser imports these types.
import type { Pending } from '../../api/status.ts';

export type ActionName = 'sync' | 'pause' | 'resume' | 'approve' | 'rollback' | 'promote' | 'run';

export interface Arguments {
  force?: boolean;
  revision?: string;
  number?: number;
  plan?: string;
}

/** An App or an instance. `kind` is such as `App.towline.dev`. */
export interface TargetName {
  kind: string;
  namespace: string;
  name: string;
}

/** One button. */
export interface Offer {
  action: ActionName;
  /** False if the App's state refuses the action. Its confirmation says why. */
  isPossible: boolean;
  /** Changes when the App does so in a way that outdates a confirmation of this action. */
  basis: string;
}

export interface Offers {
  offers: Offer[];
  /** A sentence that says why the user can take no action at all. */
  denial?: string;
  /** The numbers of the deploys that a rollback can return to. */
  rollbacks: number[];
  /** The address of the diff of the release that waits for approval. */
  pendingDiff?: string;
}

export interface ConfirmationRequest extends TargetName {
  action: ActionName;
  args: Arguments;
}

/** A deploy to return to, a revision to promote or a plan to run. */
export interface Choice {
  label: string;
  args: Arguments;
}

export interface Confirmation {
  /** The App that would be changed, as `namespace/name`. */
  app?: string;
  /** The Secret with the kubeconfig of the other cluster that the App deploys to. */
  remote?: string;
  /** That of the action's offer. Absent if there is no such offer. */
  basis?: string;
  choices: Choice[];
  /** Why it cannot be done. */
  refusal?: string;
  proposal?: {
    title: string;
    effects: string[];
    /** The arguments, with each default filled in. */
    args: Arguments;
    /** Stands for all that the confirmation says. The action is carried out only while that still holds. */
    digest: string;
    pending?: Pick<Pending, 'revision' | 'causes' | 'changes'>;
    /** The address of the diff from what is deployed. */
    diff?: string;
  };
}

export interface ActionRequest extends ConfirmationRequest {
  digest: string;
}

/** How far an action is. `Refused`: nothing was changed. `Unknown`: the answer to the change, or its result, was lost. */
export interface Outcome {
  state: 'Sent' | 'Succeeded' | 'Failed' | 'Blocked' | 'Refused' | 'Unknown';
  lines: string[];
  /** For a request that was just sent: what to ask `outcome` for. */
  id?: string;
}
