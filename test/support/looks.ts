// Checks of all that a page shows now. The scripts are text, since tests are compiled without the browser's types.
import type { Page } from 'playwright-core';
import { expect } from 'vitest';

const TEXTS = `
  const texts = [];
  for (const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    const { data, parentElement } = walker.currentNode;
    if (data.trim() && parentElement.checkVisibility()) texts.push(walker.currentNode);
  }
  const lineageOf = (element) => (element ? [element, ...lineageOf(element.parentElement)] : []);`;

/** Text may be cut only where an ellipsis says so, or where its box scrolls. */
const OVERFLOWS = `(() => { ${TEXTS}
  const faults = texts.filter((text) => {
    const range = document.createRange();
    range.selectNode(text);
    let { left, right } = range.getBoundingClientRect();
    return lineageOf(text.parentElement).some((element) => {
      const { display, textOverflow, overflowX, webkitLineClamp, whiteSpace } = getComputedStyle(element);
      const box = element.getBoundingClientRect();
      if (display === 'inline' || display === 'contents') return false;
      const isCut = textOverflow === 'ellipsis' || overflowX === 'auto' || webkitLineClamp !== 'none';
      if (isCut) ({ left, right } = box);
      // A space at the end of a wrapped line hangs outside its box.
      const slack = whiteSpace === 'pre-wrap' ? 8 : 1;
      const isOutside = right > box.right + slack || left < box.left - 1;
      right = Math.min(right, box.right);
      return isOutside;
    });
  }).map(({ data }) => data.slice(0, 60));
  return document.documentElement.scrollWidth > innerWidth ? [...faults, 'the page scrolls sideways'] : faults;
})()`;

/** The ratio is that of WCAG 2. A canvas blends the colours as the page does. */
const FAINT_TEXTS = `(() => { ${TEXTS}
  const canvas = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
  const luminanceAfter = (colours) => {
    for (const colour of colours) Object.assign(canvas, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const linear = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
  };
  return texts.filter(({ parentElement }) => !parentElement.closest(':disabled')).flatMap(({ data, parentElement }) => {
    const styles = lineageOf(parentElement).map((element) => getComputedStyle(element));
    const behind = luminanceAfter(styles.map(({ backgroundColor }) => backgroundColor).reverse());
    const ink = luminanceAfter([styles[0].color]);
    const ratio = (Math.max(ink, behind) + 0.05) / (Math.min(ink, behind) + 0.05);
    return ratio < 4.5 ? data.slice(0, 60) + ': ' + ratio.toFixed(2) : [];
  });
})()`;

/** Links within text are left out, as WCAG 2 leaves them out. */
const SMALL_CONTROLS = `[...document.querySelectorAll('button.box, select, .tabs a, .chip')]
  .filter((control) => control.checkVisibility() && control.getBoundingClientRect().height < 36)
  .map(({ textContent }) => textContent)`;

/** No text leaves its box at 360 or 1280 px or has a contrast under 4.5:1, and at 360 px a finger can hit each control. */
export async function expectLegible(page: Page): Promise<void> {
  const [size, address] = [page.viewportSize(), new URL(page.url()).hash];
  for (const width of [360, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    if (width === 360) expect(await page.evaluate(SMALL_CONTROLS), `too small on ${address}`).toEqual([]);
    expect(await page.evaluate(OVERFLOWS), `overflows at ${width} px on ${address}`).toEqual([]);
  }
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    expect(await page.evaluate(FAINT_TEXTS), `faint in ${colorScheme} on ${address}`).toEqual([]);
  }
  if (size) await page.setViewportSize(size);
}
