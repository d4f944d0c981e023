import type { Connection } from './connection.ts';
import { h, type Content, type View } from './dom.ts';
import { icon } from './parts.ts';
import type { Route } from './route.ts';

const CONNECTION_TONES = { Connecting: 'idle', Live: 'good', Stale: 'bad' };
const THEME = 'theme';

/** The system's theme applies until the user chooses the other one. */
export function restoreTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? '';
}

function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const other = system === 'dark' ? 'light' : 'dark';
  localStorage.setItem(THEME, localStorage.getItem(THEME) === other ? '' : other);
  restoreTheme();
}

export function frame(route: Route, connection: Connection, listHref: string, page: Content): Content {
  const tab = (href: string, label: string, isCurrent: boolean): View =>
    h('a', { href, 'aria-current': isCurrent && 'page' }, label);
  const isCatalogue = route.page === 'catalogue';
  const stale =
    connection.error && `${page ? 'This may be out of date' : 'Nothing can be shown yet'}: ${connection.error}`;
  return [
    h(
      'header.top',
      {},
      h('a.brand', { href: '#/' }, h('img', { src: '/icon.svg', alt: '' }), 'Towline'),
      h(
        'nav',
        { 'aria-label': 'Pages' },
        tab(listHref, 'Apps', !isCatalogue),
        tab('#/catalogue', 'Catalogue', isCatalogue),
      ),
      h('span.cluster.muted', { title: 'The API server' }, connection.cluster),
      h(`span.connection.${CONNECTION_TONES[connection.state]}`, {}, connection.state),
      h('button.theme', { onclick: switchTheme, 'aria-label': 'Switch between light and dark' }, icon('theme')),
    ),
    stale && h('p.stale', { key: 'stale', role: 'alert' }, stale),
    h('main', { key: route.page }, page || (!stale && h('p.empty', {}, 'Loading…'))),
  ];
}
