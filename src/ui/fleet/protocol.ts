// What the server tells the page of how Apps are related. A key is an App's `NAMESPACE/NAME`.
import type { EarlierStage } from '../../api/promotion.ts';
import type { Verification } from '../../api/verdict.ts';
import type { NamedRevision, State, Summary } from '../../api/view.ts';

/** An entry of `promotion.from`, with what the App's status says of it. */
export interface StageLink extends Omit<EarlierStage, 'uid'> {
  key: string;
}

/** An App or an instance. Its state is Waiting also while it is Ready and a change waits. */
export interface FleetRow extends Summary {
  /** An instance has the key of its App, if the user may read that. */
  key: string;
  /** The key of the App that deploys this one. It ends with `@remote` for an App in another cluster. */
  parent?: string;
  from?: StageLink[];
  verified?: NamedRevision;
  verification?: Verification;
}

export interface Relatives {
  key: string;
  /** `row` is absent if the parent does not exist or cannot be read. */
  parent?: { key: string; row?: FleetRow };
  /** How many of its own children are in each state. */
  children: Partial<Record<State, number>>;
  neededBy: SomeRows;
  /** The App, and the stages before and after it. */
  chain: SomeRows;
}

export interface SomeRows {
  rows: FleetRow[];
  omitted: number;
}
