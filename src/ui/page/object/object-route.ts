// The address of one of an App's objects is the App's, with a query.
import type { ObjectName } from '../../../api/view.ts';
import { objectLabel } from '../../../api/wording.ts';
import { h, type View } from '../dom.ts';

const FIELDS = ['object', 'tab', 'container', 'previous'] as const;

export type ObjectQuery = Partial<Record<(typeof FIELDS)[number], string>>;

/** Undefined for the App's own page. */
export function objectQueryOf(hash: string): ObjectQuery | undefined {
  const parameters = new URLSearchParams(hash.split(/\?(.*)/s)[1]);
  const entries = FIELDS.flatMap((field) => (parameters.get(field) ? [[field, parameters.get(field)]] : []));
  const query = Object.fromEntries(entries) as ObjectQuery;
  return query.object || query.tab === 'logs' ? query : undefined;
}

/** An address within the App that is open. An empty query gives the App's own page. */
export function hrefWithin(query: ObjectQuery): string {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return (location.hash.split('?')[0] ?? '') + (text && `?${text.replaceAll('%2F', '/')}`);
}

export function objectHref({ apiVersion, kind, namespace, name }: ObjectName): string {
  const type = apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind;
  return hrefWithin({ object: [type, namespace, name].filter(Boolean).join('/') });
}

/** A link to the logs of one object, or of the whole App. */
export function logsLink(object?: ObjectName): View {
  if (object === undefined) return h('a', { href: hrefWithin({ tab: 'logs' }) }, 'Logs');
  return h('a.to-logs', { href: objectHref(object) }, `Logs of ${objectLabel(object, object.namespace)}`);
}
