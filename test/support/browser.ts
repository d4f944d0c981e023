import { chromium, type BrowserContextOptions, type Locator, type Page } from 'playwright-core';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { program } from './servers/programs.ts';
import { onTestFinished } from './test-end.ts';

/** Opens `url` in Chromium. The test fails if the page throws, breaks its own policy or asks another server. */
export async function openPage(url: string, options?: BrowserContextOptions): Promise<Page> {
  const browser = await chromium.launch({ executablePath: await program('chromium') });
  const faults: string[] = [];
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(new URL('/', url).href) || faults.push(request.url()));
  await page.goto(url);
  return page;
}

/** Waits until what a person reads there has this in it. Each run of white space counts as one space. */
export function shows(place: Locator, text: string | RegExp): Promise<void> {
  return eventually(async () => expect((await place.allInnerTexts()).join(' ').replace(/\s+/g, ' ')).toMatch(text));
}
