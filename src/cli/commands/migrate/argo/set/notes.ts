import type { Note } from '../../field.ts';
import type { Deployment } from '../deployment.ts';
import type { Children } from './children.ts';

const LISTED = 8;

/**
 * The notes on an ApplicationSet's template, and then those that only some of its Applications have, each once.
 * `isFixed` says that all parameters are in the parent, so that no other child can come without an edit.
 */
export function notesOf(
  children: readonly Children[],
  deployments: readonly Deployment[],
  template: string,
  isFixed: boolean,
): Note[] {
  const keyOf = ({ field, text }: Note): string => `${field} ${text}`;
  const general = new Map(children.flatMap(({ notes }) => notes).map((note) => [keyOf(note), note]));
  const notes = [...general.values()].map((note) => ({
    ...note,
    field: note.field.replace(/^(?=spec|metadata)/, 'spec.template.'),
  }));
  const note = (text: string, pauses: boolean): unknown => notes.push({ field: 'spec.template', text, pauses });
  for (const why of new Set(children.flatMap(({ refusals }) => refusals)))
    note(`gives no App for some parameters: ${why}`, !isFixed);
  const [, absent] = /\{\{ \(*parameters\.([\w.]+)(?![\w.]| \| default)/.exec(template) ?? [];
  if (absent !== undefined) note(`prints ${absent}, a parameter that the parent does not have`, true);

  const particular = new Map<string, { note: Note; names: string[] }>();
  for (const { outcome } of deployments) {
    const { failure, apps } = outcome;
    const own =
      failure === undefined ? [...outcome.notes] : [{ field: '', text: `gets no App: ${failure}`, pauses: true }];
    if (apps.some((app) => app.spec.cluster && app.createsNamespaces)) {
      own.push({ field: '', text: 'is in another cluster, where nothing creates its namespace now', pauses: false });
    }
    for (const one of own.filter((each) => !general.has(keyOf(each)))) {
      const entry = particular.get(keyOf(one)) ?? { note: one, names: [] };
      particular.set(keyOf(one), entry);
      entry.names.push(outcome.from.name);
    }
  }
  for (const { note: one, names } of particular.values()) {
    const listed =
      names.slice(0, LISTED).join(', ') + (names.length > LISTED ? ` and ${names.length - LISTED} more` : '');
    const subject = names.length === 1 ? `the Application ${listed}` : `each of the Applications ${listed}`;
    notes.push({ ...one, field: one.field === '' ? subject : `in ${subject}, ${one.field}` });
  }
  return notes;
}
