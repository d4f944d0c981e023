// The words that operators use in conditions and phases. Each pattern reads the result of `wordsOf`.

const MAX_LENGTH = 2000;
const DENIED_TROUBLE =
  /\b(no|not|without|0) (errors?|fail\w*|degraded|stalled|paused|suspended|pending|missing|conflicts?)\b/g;

/** `NotReady`, `NOT_READY` and `not-ready` all give `not ready`. Trouble that is denied, as in `NoErrors`, gives `fine`. */
export function wordsOf(text: string): string {
  return text
    .slice(0, MAX_LENGTH)
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, '$& ')
    .replace(/[^a-z\d]+/gi, ' ')
    .toLowerCase()
    .replace(DENIED_TROUBLE, 'fine')
    .trim();
}

const anyOf = (words: string): string => `(?:${words.trim().split(/,\s*/).join('|')})`;
const whole = (words: string): RegExp => new RegExp(`^${anyOf(words)}$`);
const endsWith = (words: string): RegExp => new RegExp(`\\b${anyOf(words)}$`);
const contains = (words: string): RegExp => new RegExp(`\\b${anyOf(words)}\\b`);

/** The condition types that speak for the whole object. The first that an object has is its summary. */
export const SUMMARIES = ['ready', 'available', 'healthy', 'succeeded', 'completed', 'complete'];

/** The condition types that, in a list that is only added to, put an end to those before them. */
export const GOAL = whole('ready, running, succeeded, completed?');

/** The condition types that no later condition puts an end to. */
export const STANDING = whole('degraded, stalled, reconciling');

/** The condition types that must not be False, whatever the summary says. */
export const ESSENTIAL = whole(`
  synced, healthy, accepted, admitted, programmed, resolved refs, valid, validated, reconciled, installed,
  (reconcile|reconciliation) (success|successful|succeeded|complete)`);

/** The condition types that must not be False if there is no summary. */
export const EXPECTED = endsWith(`
  ready, available, healthy, synced, synchronized, reconciled, accepted, valid, validated, succeeded, success,
  successful, established, deployed, installed, provisioned, applied, initialized, configured, connected, up to date`);

/** The condition types whose False is no trouble though they end like those above, such as UpgradeAvailable. */
export const INFORMATIONAL = contains('upgrades?, updates?, new, not');

/** The condition types about work that can fail while the object is well, such as LastBackupSucceeded. */
export const SIDE_WORK = contains('last, backups?');

/** The condition types that name work which comes and goes, such as Synchronizing. False is their idle state. */
export const ACTIVITY = endsWith('(?!running|serving)\\w+ing( up| down| out)?, in progress');

/** The condition types that must not be True, whatever the summary says. */
export const TROUBLE = whole(`
  stalled, failed, failure, error, errored, degraded, invalid, invalid spec, unhealthy, unavailable, not ready,
  conflicted, reconciling, rolling out, (reconcile|reconciliation|sync) (error|failed)`);

/** Those of them that say that the object has failed, and not just one attempt. */
export const FAILURE = whole('failed, failure, error, errored, invalid, invalid spec');

/** The condition types that must not be True if there is no summary. */
export const PARTIAL_TROUBLE = contains(`
  failed, failure, errors?, degraded, invalid, terminal, unhealthy, (not|partially) ready, missing, no matching,
  conflict, orphan(ed)?`);

/** The condition types whose False says that the controller has refused the object. */
export const ADMISSION = whole('accepted, admitted');

/** In a phase, a reason or a condition type: an error, as opposed to a wait. */
export const ERROR = contains(`
  fail, failed, failure, errors?, errored, invalid, rejected, denied, aborted, fatal, terminal, deadline exceeded`);

/** In a reason: no retry helps. */
export const FINAL = contains(`
  invalid (spec|specification|config|configuration|parameters?|value|resource), spec invalid, unsupported, terminal,
  progress deadline exceeded`);

/** In a phase: trouble that is not known to be final. */
export const UNWELL = contains(`
  degraded, stalled, unhealthy, unavailable, unreachable, offline, disconnected, red, lost, missing, cancell?ed,
  not (ready|reconciled), unready, failing, back off, abnormal, faulted, faulty, broken, crashed, corrupt(ed)?`);

/** In a phase, a reason or a condition type: work that ends by itself. */
export const UNDER_WAY = contains(`
  pending, waiting, queued, progressing, in progress, processing, reconciling, creating, provisioning, initiali[sz]ing,
  starting, installing, deploying, updating, upgrading, configuring, applying, preparing, restarting, restoring,
  scaling, migrating, building, bootstrapping, rolling, issuing, expanding, stopping, deleting, terminating,
  attaching, detaching, resizing, recovering, wait for(?! first consumer)`);

/** In a phase or a reason: someone has stopped the object on purpose. */
export const AT_REST = contains('paused, suspended, hibernated, hibernating, scaled (down )?to zero');

/** The condition types whose True says the same. */
export const PAUSE = whole('paused, suspended, reconciliation paused');

/** In a reason: the condition is about a feature that the object does not use. */
export const UNUSED = contains('disabled, skipped, not (enabled|configured|required|needed|applicable|requested)');

const MISSING_OBJECT_WORDS = `
  not found, (not|doesn t) exist, no matches for, no matching (parent|listener), resolve references, ref, orphaned,
  (not allowed by|no ready) listeners`;

/** In a reason or a message: another object is not there, or does not admit this one yet. */
export const MISSING_OBJECT = contains(MISSING_OBJECT_WORDS);

/**
 * In a reason or a message: the error may pass with no change to the object. A renamed object conflicts with its
 * former self until that is pruned.
 */
export const MAY_PASS = contains(`${MISSING_OBJECT_WORDS},
  not (yet|ready|available|reconciled), missing, waiting, pending, dependency, dependencies, retry, retrying, try again,
  timeout, timed out, context deadline, connection refused, has been modified, throttl\\w+, too many requests, quota,
  reservation, conflict(ed)?, already (claimed|exists|in use)`);
