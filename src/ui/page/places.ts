// Where the user was on each page, so that going back returns to the same scroll position and link.

const LAST_LIST = 'list';

/** `next` is the address that the user went to from there. */
const places = new Map<string, { scroll: number; next: string }>();
/** What to restore once the page that is opening has content. */
let arrival: { scroll?: number; link: string } | undefined;

/** The address of the view of all Apps, with its filter, as the user left it. It outlasts a reload. */
export function lastList(): string {
  return sessionStorage.getItem(LAST_LIST) ?? '#/';
}

export function rememberList(address: string): void {
  sessionStorage.setItem(LAST_LIST, address);
}

/** Call this while the page of `from` is still drawn. `goesUp` is for a return to the list, or from an object to its App. */
export function navigate(from: string | undefined, goesUp: boolean): void {
  // An entry of the browser's history has a state once it has been shown, so Back and Forward lead to one that has.
  const place = goesUp || history.state !== null ? places.get(location.hash || '#/') : undefined;
  history.replaceState('shown', '');
  if (from === undefined) return;
  places.set(from || '#/', { scroll: scrollY, next: location.hash });
  arrival = { scroll: place?.scroll, link: place?.next ?? from };
}

/** Runs `draw`, which returns whether the page has content, and then puts the focus where the user expects it. */
export function keepingPlace(draw: () => boolean): void {
  const focused = document.activeElement;
  const index = stops().findIndex((stop) => stop === focused);
  if (draw() && arrival !== undefined) {
    const place = arrival;
    arrival = undefined;
    arrive(place, focused);
  } else if (focused instanceof HTMLElement && focused !== document.activeElement) {
    // An element loses the focus when it is moved, as a row is when its state changes. The row may also leave the page.
    const heir = index < 0 || arrival ? undefined : (stops()[index] ?? stops().at(-1));
    (focused.isConnected ? focused : (heir ?? document.querySelector('h1')))?.focus({ preventScroll: true });
  }
}

/** The links that the arrow keys move through. */
export function stops(): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>('.stop')];
}

function arrive({ scroll, link }: NonNullable<typeof arrival>, focused: Element | null): void {
  scrollTo(0, scroll ?? 0);
  const href = `[href="${CSS.escape(link)}"]`;
  const row = document.querySelector<HTMLElement>(scroll === undefined ? `.apps .stop${href}` : `main ${href}`);
  // The links between the views are on all of them, so the one that was used keeps the focus.
  const kept = focused instanceof HTMLElement && focused.isConnected && focused.closest('.views') ? focused : undefined;
  (kept ?? row ?? document.querySelector('h1'))?.focus({ preventScroll: true });
  const box = kept ? undefined : row?.getBoundingClientRect();
  if (box && (box.bottom < 0 || box.top > innerHeight)) row?.scrollIntoView({ block: 'center' });
}
