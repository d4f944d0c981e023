import type { Connection } from './connection.ts';
import { h, type Content, type View } from './dom.ts';
import { empty, icon } from './parts.ts';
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
      'header.top.inline',
      {},
      h(
        'a.brand.inline',
        { href: '#/' },
        h('img', { src: '/icon.svg', alt: '', width: '26', height: '26' }),
        'Towline',
      ),
      h(
        'nav.inline',
        { 'aria-label': 'Pages' },
        tab(listHref, 'Apps', !isCatalogue),
        tab('#/catalogue', 'Catalogue', isCatalogue),
      ),
      h('span.cluster.muted.small', { title: 'The API server' }, connection.cluster),
      h(`span.connection.small.${CONNECTION_TONES[connection.state]}`, {}, connection.state),
      h(
        'button.theme.inline.box.muted',
        { onclick: switchTheme, 'aria-label': 'Switch between light and dark' },
        icon('theme'),
      ),
    ),
    stale && h('p.stale', { key: 'stale', role: 'alert' }, stale),
    h('main.stack', { key: route.page }, page || (!stale && empty('Loading…'))),
  ];
}
