// What a rollback, a promotion and a run can be asked for. These functions are pure.
import type { App } from '../../api/app.ts';
import { readableRecordOf } from '../../api/record.ts';
import type { Verification } from '../../api/verdict.ts';
import { shortVersion } from '../../api/wording.ts';
import { revisionLine } from '../../client/view/facts.ts';
import type { Choice } from './protocol.ts';

/** The earlier deploys whose renders are stored. */
export function rollbackChoices(app: App): Choice[] {
  const [, ...earlier] = readableRecordOf(app)?.deploys ?? [];
  return earlier.flatMap(({ number, revision, images, phase, render }) => {
    const commit = app.status?.history?.find((entry) => entry.number === number && entry.revision === revision)?.commit;
    const label = `#${number} ${revisionLine(revision, commit, images)}${phase === 'Deployed' ? '' : ' (did not succeed)'}`;
    return render ? { label, args: { number } } : [];
  });
}

/** What the earlier stages run and have not verified, and then what some of them have verified. */
export function promotionChoices({ status = {} }: App): Choice[] {
  const { from = [], pins = [] } = status.promotion ?? {};
  const imagePins = pins.filter(({ field }) => field.includes('imageTag')).length;
  const revisionOf = ({ revision, images = [] }: Verification): string => {
    const tags = imagePins > 0 ? images.map((image) => image.replace(/^[^@]*:(?=[^/@]*(@|$))/, '')) : [];
    return [...(tags.length > 0 && imagePins === pins.length ? [] : [revision]), ...tags].join();
  };
  const unverified = from.flatMap(({ name, verification: found }) =>
    found
      ? { label: `${shortVersion(found)} in ${name}: ${found.message}`, args: { revision: revisionOf(found) } }
      : [],
  );
  const verified = from.flatMap(({ name, verified: revision }) =>
    revision ? { label: `${shortVersion({ revision })}, verified by ${name}`, args: { revision } } : [],
  );
  const seen = new Set([pins.map(({ revision }) => revision).join()]);
  return [...unverified, ...verified].filter(({ args }) => !seen.has(args.revision) && seen.add(args.revision));
}

export function planChoices({ status }: App): Choice[] {
  return (status?.plans ?? []).map((plan) => ({ label: plan, args: { plan } }));
}
