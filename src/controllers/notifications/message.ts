// What a notification says. A message is plain JSON that needs no App beside it, so it can be stored and sent later.
import { z } from 'zod';
import { EVENT_TYPES } from '../../api/spec/notifications.ts';

export const MAX_LINKS = 6;
export const MAX_URL_LENGTH = 1024;
export const MAX_OTHER_SOURCES = 8;
const MAX_NAMED_APPS = 5;

const appName = z.object({ namespace: z.string(), name: z.string() });

/** A revision, as people know it. */
const version = z.object({
  revision: z.string(),
  /** Of the first git source. `url` is its page on the git host. */
  commit: z
    .object({
      id: z.string(),
      subject: z.string().optional(),
      author: z.string().optional(),
      url: z.string().optional(),
    })
    .optional(),
  /** The other sources and the chosen images, such as `chart redis 19.0.1`. */
  others: z.array(z.string()).max(MAX_OTHER_SOURCES),
});

export const message = z.object({
  /** Stays the same across retries. */
  id: z.string(),
  time: z.string(),
  event: z.enum(EVENT_TYPES),
  app: appName,
  /** The App whose entry asked for this message about one of its descendants. */
  parent: appName.optional(),
  /** The agent's cluster. */
  cluster: z.string(),
  /** The cluster that the App deploys to, if that is another. */
  target: z.string().optional(),
  failed: z.boolean(),
  revision: z.string().optional(),
  reason: z.string(),
  text: z.string(),
  /** What failed, was deployed, waits or was rolled back. Absent for a failure that no revision is to blame for. */
  version: version.optional(),
  /** What a rollback returned to. */
  restored: version.optional(),
  /** What caused the deploy, and who. */
  trigger: z.string().optional(),
  /** What a pending change waits for, such as `approval`. */
  waitsFor: z.string().optional(),
  /** For a commit status: the commit no longer waits, and was not deployed. */
  skipped: z.boolean().optional(),
  /** The next step, as a command line. */
  command: z.string().optional(),
  /** Where the commit's status goes. It holds no credential. */
  repository: z.string().optional(),
  links: z.array(z.object({ label: z.string(), url: z.string() })).max(MAX_LINKS),
  /** For several children with the same event. All other fields tell of the first. */
  group: z
    .object({ count: z.int(), apps: z.array(appName.extend({ reason: z.string() })).max(MAX_NAMED_APPS) })
    .optional(),
});

export type Message = z.output<typeof message>;
export type Version = z.output<typeof version>;

/** Adds another child's message to one child's, or to a group's. The result does not grow past the first few names. */
export function joined(first: Message, other: Message): Message {
  const groupOf = ({ group, app, reason }: Message): NonNullable<Message['group']> =>
    group ?? { count: 1, apps: [{ ...app, reason }] };
  const [one, two] = [groupOf(first), groupOf(other)];
  return {
    ...first,
    group: { count: one.count + two.count, apps: [...one.apps, ...two.apps].slice(0, MAX_NAMED_APPS) },
  };
}
