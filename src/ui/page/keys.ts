const STEPS: Readonly<Record<string, number>> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

/** `/` searches, the arrows or j and k move through the list, and Escape returns to the list. */
export function handleKeys(goToList: () => void): void {
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return;
    const search = document.querySelector<HTMLInputElement>('#search');
    const links = [...document.querySelectorAll<HTMLElement>('.apps .name a')];
    const step = STEPS[key];
    if (target === search) {
      if (key !== 'ArrowDown' && key !== 'Enter') return;
      links[0]?.focus();
    } else if (key === '/') {
      goToList();
      document.querySelector<HTMLElement>('#search')?.focus();
    } else if (key === 'Escape') {
      goToList();
    } else if (step !== undefined && search !== null) {
      const next = links.findIndex((link) => link === target) + step;
      (next < 0 ? search : links[next])?.focus();
    } else {
      return;
    }
    event.preventDefault();
  });
}
