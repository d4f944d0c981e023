import { h, type View } from './dom.ts';
import { stops } from './places.ts';

const STEPS: Readonly<Record<string, number>> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

const KEYS: Readonly<Record<string, readonly (readonly [keys: string, does: string])[]>> = {
  Everywhere: [
    ['/', 'Search'],
    ['Enter', 'Open an App, a branch or a diff'],
    ['Escape', 'Return to the App, or to all Apps'],
    ['?', 'Show these keys'],
  ],
  'In the list and the promotions': [
    ['↓ j', 'Next App'],
    ['↑ k', 'Previous App'],
  ],
  'In the tree': [
    ['↓ ↑', 'Next and previous App'],
    ['→', 'Open or enter a branch'],
    ['←', 'Close or leave a branch'],
    ['Space', 'Open or close a branch'],
    ['*', 'Open all branches beside this one'],
    ['Home End', 'First and last App'],
    ['a–z', 'Find an App by the start of its name'],
  ],
};

export function showKeys(): void {
  document.querySelector<HTMLDialogElement>('dialog.keys')?.showModal();
}

export const KEYS_DIALOG: View = h(
  'dialog.keys.card.box',
  { key: 'keys', 'aria-label': 'Keys' },
  h('header.inline', {}, h('h2', {}, 'Keys'), h('button.action.box', { onclick: closeKeys }, 'Close')),
  Object.entries(KEYS).map(([place, keys]) => {
    const rows = keys.map(([names, does]) => {
      const caps = names.split(' ').map((name) => h('kbd.box', {}, name));
      return h('div', {}, h('dt', {}, caps), h('dd', {}, does));
    });
    return [h('h3.muted', {}, place), h('dl.facts.small', {}, rows)];
  }),
);

function closeKeys(): void {
  document.querySelector<HTMLDialogElement>('dialog.keys')?.close();
}

/** No key acts in a field or a dialog, except that ↓ and Enter lead from the search to its results. */
export function handleKeys(go: { toList(): void; up(): void }): void {
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector('dialog[open]') !== null) return;
    const search = document.querySelector<HTMLInputElement>('#search');
    const step = STEPS[key];
    if (target === search && (key === 'ArrowDown' || key === 'Enter')) {
      stops()[0]?.focus();
    } else if (
      target instanceof HTMLElement &&
      (target.isContentEditable || target.matches('input, textarea, select'))
    ) {
      return;
    } else if (key === '/') {
      go.toList();
      document.querySelector<HTMLElement>('#search')?.focus();
    } else if (key === 'Escape') {
      go.up();
    } else if (key === '?') {
      showKeys();
    } else if (step !== undefined && search !== null) {
      const links = stops();
      const next = links.findIndex((link) => link === target) + step;
      (next < 0 ? search : (links[next] ?? document.querySelector<HTMLElement>('.pager a:last-child')))?.focus();
    } else {
      return;
    }
    event.preventDefault();
  });
}
