import { spanOf } from '../../api/wording.ts';
import type { Connection } from './connection.ts';
import { h, type Content, type View } from './dom.ts';
import { showKeys } from './keys.ts';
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
  const { error, since, warnings } = connection;
  return [
    topBar(route, connection, listHref),
    error &&
      h(
        'p.stale',
        { key: 'stale', role: 'alert' },
        page ? staleSince(since) : 'Nothing can be shown yet',
        `: ${error}`,
      ),
    warnings.map((warning, index) => h('p.stale.no-agent', { key: `warning ${index}`, role: 'alert' }, warning)),
    h('main.stack', { key: route.page }, page || (!error && empty('Loading…'))),
  ];
}

function staleSince(since: number | undefined): Content {
  if (since === undefined) return h('b', {}, 'Stale');
  const date = new Date(since);
  const isToday = date.toDateString() === new Date().toDateString();
  const time = h(
    'time',
    { datetime: date.toISOString() },
    isToday ? date.toLocaleTimeString('en-GB') : date.toLocaleString('en-GB'),
  );
  // A screen reader would read the whole alert again whenever the age changes.
  return [
    h('b', {}, 'Stale since ', time),
    h('span', { 'aria-hidden': 'true' }, ` (${spanOf(Date.now() - since)} ago)`),
  ];
}

function topBar({ page }: Route, { cluster, state }: Connection, listHref: string): View {
  const logo = h('img', { src: 'icon.svg', alt: '', width: '26', height: '26' });
  const tabs = [
    h('a', { href: listHref, 'aria-current': page !== 'catalogue' && 'page' }, 'Apps'),
    h('a', { href: '#/catalogue', 'aria-current': page === 'catalogue' && 'page' }, 'Catalogue'),
  ];
  const themeSwitch = { onclick: switchTheme, 'aria-label': 'Switch between light and dark' };
  return h('header.top.inline', {}, [
    h('a.brand.inline', { href: '#/' }, logo, 'Towline'),
    h('nav.tabs.inline', { 'aria-label': 'Pages' }, tabs),
    h('span.cluster.muted.small', { title: 'The cluster' }, cluster),
    h(`span.connection.small.${CONNECTION_TONES[state]}`, {}, state),
    h('button.help.box.muted', { onclick: showKeys, 'aria-label': 'Show the keys' }, '?'),
    h('button.theme.inline.box.muted', themeSwitch, icon('theme')),
  ]);
}
