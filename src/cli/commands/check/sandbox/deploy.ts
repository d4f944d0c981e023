import { kindKey, kindKeyOf } from '../../../../api/object.ts';
import { definitionsIn } from '../../../../apply/plan/plan.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { accountsOf, type Account } from './accounts.ts';
import { declaredOfKind, type Entry, type Layout } from './layout.ts';
import { isRule, OBJECT_TIERS, RULE_TIERS, tiersIn, type Tier } from './order.ts';
import { tryPod, type PodResult } from './pods.ts';
import { denialOf, leftoversOf, remove, type Leftover } from './removal.ts';
import { Rights } from './rights.ts';
import { PARALLEL_REQUESTS, type Sandbox } from './sandbox.ts';
import { addStandIns } from './stand-ins.ts';
import { crdOf, POLICY } from './stored.ts';
import { rejudge, store, write, type Refusal } from './write.ts';

/** Deploys one side onto what the sandbox holds, and keeps what the server said. Each map is by the id of an entry. */
export class Deploy {
  readonly accounts: ReadonlyMap<string, Account>;
  /** The entries of the base. */
  readonly earlier: ReadonlyMap<string, Entry>;
  readonly refusals = new Map<string, Refusal>();
  /** The verbs that an entry's account needs for it, and lacks. */
  readonly lacking = new Map<string, string[]>();
  readonly pods: Map<string, PodResult>;
  /** The leftovers of the base that their Apps could not remove. */
  readonly stuck = new Map<Leftover, Refusal | string[]>();
  leftovers: Leftover[] = [];
  private readonly tierOf: (entry: Entry) => Tier;
  private readonly pending = new Set<Entry>();
  private unpruned = new Set<Leftover>();
  private changedTiers = new Set<Tier>();

  constructor(
    private readonly sandbox: Sandbox,
    readonly layout: Layout,
    readonly base?: Deploy,
  ) {
    this.accounts = accountsOf(layout, sandbox.builtInRoles);
    this.earlier = new Map(base?.layout.entries.map((entry) => [entry.id, entry]));
    this.pods = new Map(base?.pods);
    this.tierOf = tiersIn(layout);
  }

  isChanged({ id, planned }: Entry): boolean {
    return this.earlier.get(id)?.planned.digest !== planned.digest;
  }

  /** Whether the change may have altered what a cluster says of the object. */
  isAffected(entry: Entry): boolean {
    return this.isChanged(entry) || this.changedTiers.has('container') || this.changedTiers.has('admission');
  }

  haveRolesChanged(): boolean {
    return this.changedTiers.has('role') || this.changedTiers.has('binding');
  }

  async run(): Promise<this> {
    const { sandbox, layout, base } = this;
    const served = layout.entries.filter(({ planned }) => planned.resource !== undefined);
    const due = served.filter((entry) => this.isChanged(entry) || this.hasFailedInBase(entry));
    this.leftovers = base === undefined ? [] : await leftoversOf(sandbox, base.layout, layout);
    const changed = [...served.filter((entry) => this.isChanged(entry)), ...this.leftovers.map(({ entry }) => entry)];
    this.changedTiers = new Set(changed.map(this.tierOf));
    this.unpruned = new Set(this.leftovers);

    // An App is torn down before its parent prunes its account. An object that an unrelated App takes must go first.
    const tornDown = this.leftovers.filter(({ successor }) => successor === undefined);
    const goesFirst = ({ successor, entry }: Leftover): boolean => !successor || layout.declared.has(entry.planned.key);
    await this.judgeRemovalRights(tornDown);
    await this.remove(this.leftovers.filter(goesFirst));
    await addStandIns(sandbox, layout, this.accounts, base?.accounts);
    // The server would take half a minute to find a kind of parameters that came after the first policy.
    const beforePolicies = RULE_TIERS.filter((tier) => tier !== 'admission');
    for (const isByHand of [true, false]) {
      for (const entry of due) if (entry.deployer.isByHand === isByHand) this.pending.add(entry);
      await this.repeat(beforePolicies, isByHand ? new Set() : this.unpruned);
    }
    await this.converge(RULE_TIERS);
    await this.converge(OBJECT_TIERS);

    await this.judgeAgain(served, new Set(due));
    await this.judgeRights(served);
    await this.judgeRemovalRights(this.leftovers.filter(({ successor }) => successor !== undefined));
    const workloads = served.filter((entry) => this.isAffected(entry) || this.hasFailedInBase(entry));
    await inParallel(workloads, async (entry) => {
      const result = this.refusals.get(entry.id)?.reason === 'InvalidObject' ? undefined : await tryPod(sandbox, entry);
      if (result === undefined) this.pods.delete(entry.id);
      else this.pods.set(entry.id, result);
    });
    return this;
  }

  private hasFailedInBase({ id }: Entry): boolean {
    return this.base?.refusals.has(id) ?? false;
  }

  /** Writes and prunes all that can be. Then an admin stores the rest, tier by tier, so that one fault is found once. */
  private async converge(tiers: readonly Tier[]): Promise<void> {
    const { sandbox, layout, tierOf } = this;
    await this.repeat(tiers);
    for (const tier of tiers) {
      const refused = [...this.pending].filter((entry) => tierOf(entry) === tier);
      for (const entry of refused) this.pending.delete(entry);
      await inParallel(refused, async (entry) => (entry.isRun && !isRule(tier)) || store(sandbox, layout, entry));
      await sandbox.settler.settle();
      if (refused.length > 0 && isRule(tier)) await this.repeat(tiers);
    }
    await this.remove([...this.unpruned].filter(({ entry }) => tiers.includes(tierOf(entry))));
  }

  /** Goes through the tiers until nothing more succeeds. */
  private async repeat(tiers: readonly Tier[], unpruned = this.unpruned): Promise<void> {
    const { sandbox, layout, refusals, pending, tierOf } = this;
    const attempt = async (entry: Entry): Promise<void> => {
      const refusal = await write(sandbox, layout, entry);
      if (refusal !== undefined) return void refusals.set(entry.id, refusal);
      refusals.delete(entry.id);
      pending.delete(entry);
      // Other hooks may need a hook's role or CRD.
      if (entry.isRun && isRule(tierOf(entry))) await store(sandbox, layout, entry);
    };
    for (let before = Infinity; pending.size + unpruned.size < before;) {
      before = pending.size + unpruned.size;
      for (const tier of tiers) {
        const due = [...pending].filter((entry) => tierOf(entry) === tier);
        await inParallel(due, attempt);
        await sandbox.settler.settle();
      }
      // An App prunes only once all its objects are applied.
      const failing = new Set([...pending].flatMap(({ id, deployer }) => (refusals.has(id) ? deployer.id : [])));
      const isDue = ({ entry }: Leftover): boolean => tiers.includes(tierOf(entry)) && !failing.has(entry.deployer.id);
      await this.remove([...unpruned].filter(isDue));
    }
  }

  private async remove(leftovers: readonly Leftover[]): Promise<void> {
    await inParallel(leftovers, async (leftover) => {
      this.unpruned.delete(leftover);
      const denial = await denialOf(this.sandbox, leftover);
      if (denial !== undefined) this.stuck.set(leftover, denial);
    });
    await inParallel(leftovers, (leftover) => remove(this.sandbox, leftover));
    await this.sandbox.settler.settle();
  }

  /** For the objects that were stored before the present policies and schemas were in force. */
  private async judgeAgain(entries: readonly Entry[], written: ReadonlySet<Entry>): Promise<void> {
    const hasPolicies = declaredOfKind(this.layout, POLICY).length > 0;
    const crds = [...written].map(({ planned: { manifest } }) => crdOf(manifest) ?? manifest);
    const redefined = new Set(crds.flatMap(definitionsIn).map(([, { resource }]) => kindKeyOf(resource)));
    const isDue = (entry: Entry): boolean =>
      written.has(entry)
        ? hasPolicies && isRule(this.tierOf(entry)) && !this.refusals.has(entry.id)
        : (hasPolicies && this.isAffected(entry)) || redefined.has(kindKey(entry.planned.id));
    await inParallel(entries.filter(isDue), async (entry) => {
      const asNew = entry.isRun || !this.base?.layout.declared.has(entry.planned.key);
      const refusal = await rejudge(this.sandbox, entry, asNew);
      // A quota would count the object twice, and rights are asked for apart.
      if (refusal !== undefined && !refusal.lacksRight && !refusal.cause.includes(' quota: '))
        this.refusals.set(entry.id, refusal);
    });
  }

  private async judgeRights(entries: readonly Entry[]): Promise<void> {
    const rights = new Rights(this.sandbox.client);
    await inParallel(entries, async (entry) => {
      const account = this.accounts.get(entry.deployer.user);
      if (account === undefined || account.undeclared !== undefined) return;
      const isSame = !this.haveRolesChanged() && this.earlier.get(entry.id)?.deployer.user === entry.deployer.user;
      const known = isSame ? this.base?.lacking.get(entry.id) : undefined;
      this.lacking.set(entry.id, known ?? (await rights.lackingToDeploy(entry)));
    });
  }

  private async judgeRemovalRights(leftovers: readonly Leftover[]): Promise<void> {
    const rights = new Rights(this.sandbox.client);
    await inParallel(leftovers, async (leftover) => {
      const { entry, successor, verbs } = leftover;
      const lacking = await rights.lacking(successor ?? entry.deployer, entry, verbs);
      if (lacking.length > 0) this.stuck.set(leftover, lacking);
    });
  }
}

function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<unknown> {
  return mapLimited(items, PARALLEL_REQUESTS, work);
}
