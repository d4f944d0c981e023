import type { ObjectName } from '../../api/view.ts';

const APP_KIND = 'App.towline.dev';
const FILTER_FIELDS = ['q', 'state', 'namespace', 'mark', 'sort', 'under', 'page'] as const;

/** `view` is empty for the list. `under` is the key of the App whose branch or chain alone is shown. */
export type Filter = Record<(typeof FILTER_FIELDS)[number], string> & { view: '' | 'tree' | 'promotions' };

export type Route =
  | { page: 'apps'; filter: Filter }
  | { page: 'catalogue' }
  | { page: 'app'; kind: string; namespace: string; name: string };

export function routeOf(hash: string): Route {
  const [path = '', query] = hash.replace(/^#\/?/, '').split(/\?(.*)/s);
  const [first, namespace, name] = path.split('/');
  if (first === 'catalogue') return { page: 'catalogue' };
  if (first && namespace && name) return { page: 'app', kind: first === 'apps' ? APP_KIND : first, namespace, name };
  const parameters = new URLSearchParams(query);
  const entries = FILTER_FIELDS.map((field) => [field, parameters.get(field) ?? '']);
  const view = first === 'tree' || first === 'promotions' ? first : '';
  return { page: 'apps', filter: { ...Object.fromEntries(entries), view } as Filter };
}

export function listHref({ view = '', ...filter }: Partial<Filter>): string {
  const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value)).toString();
  return `#/${view}${query && `?${query}`}`;
}

export function hrefOf({ apiVersion, kind, namespace = '', name }: ObjectName): string {
  const key = `${kind}.${apiVersion.split('/')[0]}`;
  return `#/${[key === APP_KIND ? 'apps' : key, namespace, name].map(encodeURIComponent).join('/')}`;
}

export function feedOf(route: Route): string {
  if (route.page !== 'app') return `live/${route.page}`;
  const { kind, namespace, name } = route;
  return `live/app?${new URLSearchParams({ kind, namespace, name }).toString()}`;
}
