import { parseAppSpec } from '../../../../api/spec/app.ts';
import type { SourceSpec } from '../../../../api/spec/sources.ts';
import { messageOf } from '../../../../api/failure.ts';
import { listAt, type JsonMap } from '../../../../api/json.ts';
import { someOf } from '../../../../api/wording.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { groupBy } from '../../../../host/groups.ts';
import type { OpenCheckout } from '../checkout/checkout.ts';
import { hostOf } from '../checkout/downloads.ts';
import type { Conversion } from '../tool.ts';
import { accountsFor, type Account } from './accounts.ts';
import { copiesFor, type Copy } from './copies.ts';
import { descendantsOf, estimateOf, familyOf, NOTHING, type Estimate } from './estimate.ts';
import { Kinds } from './kinds.ts';
import { noteOn, type Member } from './member.ts';
import { link, rename } from './names.ts';
import { namespacesFor, type Namespaces } from './namespaces.ts';
import { settleOwners } from './owners.ts';
import { place } from './placement.ts';

const PARALLEL_RENDERS = 8;
const PARALLEL_HOSTS = 64;

/** All that one cluster's folder holds. */
export interface ClusterPlan {
  conversions: Conversion[];
  members: Member[];
  accounts: Account[];
  namespaces: Namespaces;
  copies: Copy[];
}

/** Turns the conversions of one cluster into Apps that can be deployed together. It adds notes to them. */
export async function planCluster(conversions: Conversion[], opened: OpenCheckout): Promise<ClusterPlan> {
  const members = conversions.flatMap((conversion) =>
    conversion.apps.map((draft): Member => {
      const home = draft.namespace ?? 'default';
      const app = { ...structuredClone(draft), namespace: home };
      return { app, home, conversion, estimate: NOTHING, needsAccount: false };
    }),
  );
  const found = opened.checkout.found.map(({ object }) => object);
  await estimateAll(members, opened, new Kinds(found));
  const estimates = members.flatMap(({ estimate }) => familyOf(estimate));
  const known = [...found, ...estimates.flatMap(({ objects }) => objects.map(({ manifest }) => manifest))];
  const kinds = new Kinds(known);
  settleOwners(members, conversions, kinds);
  for (const member of members) place(member, kinds, known);
  const names = rename(members);
  link(members, conversions);
  const { copies, mirrors } = copiesFor(members, names);
  members.push(...mirrors);
  const accounts = accountsFor(members, kinds);
  const namespaces = namespacesFor(members, accounts, found);
  for (const member of members) noteInvalid(member);
  for (const { app, conversion } of members) if (conversion.notes.some(({ pauses }) => pauses)) app.spec.paused = true;
  return { conversions, members, accounts, namespaces, copies };
}

async function estimateAll(members: readonly Member[], { renders }: OpenCheckout, kinds: Kinds): Promise<void> {
  // All hosts are tried at once, so that those which do not answer cost one timeout together.
  const sources = members.flatMap(({ app }) => listAt(app.spec, 'fetch') as SourceSpec[]);
  const firsts = new Map(sources.toReversed().map((source) => [hostOf(source), source]));
  await mapLimited([...firsts.values()], PARALLEL_HOSTS, (source) => renders.open(source as JsonMap));
  await mapLimited(members, PARALLEL_RENDERS, async (member) => {
    member.estimate = await estimateOf(member.app, member.app.given ?? [], { renders, kinds });
  });
  for (const member of members) {
    const children = descendantsOf(member.estimate);
    const note = (subject: string, { unknown }: Estimate): void => {
      if (unknown === undefined) return;
      const outcome = unknown.isFault ? 'failed to render' : 'could not be rendered here';
      noteOn(member, `${subject} ${outcome}: ${unknown.why.replace(/^fetch: /, '')}`, unknown.isFault);
    };
    note('The App', member.estimate);
    for (const alike of groupBy(children, ({ estimate }) => estimate.unknown?.why).values()) {
      const names = someOf(
        alike.map(({ app }) => app.metadata.name),
        4,
      );
      note(`Its ${alike.length > 1 ? 'children' : 'child'} ${names}`, alike[0]?.estimate ?? NOTHING);
    }
  }
}

function noteInvalid(member: Member): void {
  try {
    parseAppSpec(JSON.parse(JSON.stringify(member.app.spec)));
  } catch (error) {
    noteOn(member, `The App ${member.app.name} would be refused: ${messageOf(error)}`, true);
  }
}
