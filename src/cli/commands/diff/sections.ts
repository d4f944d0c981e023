import { someOf } from '../../../api/wording.ts';
import type { Difference } from '../../../apply/diff/highlights.ts';
import type { ReportedObject } from '../../../apply/diff/report.ts';
import { append } from '../../../host/groups.ts';
import { diffBlock, span, type Item, type Section } from '../../output/markdown.ts';
import { oneLine } from '../../output/terminal.ts';
import { nameOf, patchLinesOf } from './text.ts';

/** `app` tells apart the objects of several Apps. */
export type ReviewedObject = ReportedObject & { app?: string };

const MAX_NAMED = 4;
const MAX_IMAGES = 20;

/** The changed objects in the order in which a reviewer needs them. A deleted object is not repeated as its images. */
export function sectionsOf(objects: readonly ReviewedObject[]): { first: Section[]; folded: Section[] } {
  const having = (...actions: string[]): ReviewedObject[] => objects.filter(({ action }) => actions.includes(action));
  const written = having('create', 'change', 'replace', 'hook', 'unchanged');
  const isCrd = ({ kind }: ReviewedObject): boolean => kind === 'CustomResourceDefinition';
  const rights = written.flatMap((object) =>
    object.rights ? { text: headingOf(object), lines: diffBlock(signedLinesOf(object.rights)) } : [],
  );
  const named = (object: ReviewedObject): Item => ({ text: headingOf(object) });
  return {
    first: [
      { title: 'Would fail', items: having('error').map(named) },
      { title: 'Deletions', items: having('prune', 'remove', 'replace').map(named) },
      { title: 'Left in the cluster', items: having('keep').map(named) },
      { title: 'Images', items: imageItemsOf(written) },
      { title: 'Rights', items: rights },
    ],
    folded: [
      { title: 'Objects', items: written.filter((object) => !isCrd(object)).map(itemOf), isFolded: true },
      { title: 'CRDs', items: written.filter(isCrd).map(itemOf), isFolded: true },
    ],
  };
}

function headingOf(object: ReviewedObject): string {
  return `- **${object.action}** ${labelOf(object)}${object.note === undefined ? '' : `: ${span(object.note)}`}`;
}

function labelOf(object: ReviewedObject): string {
  return span(nameOf(object)) + (object.app === undefined ? '' : ` of ${span(object.app)}`);
}

function itemOf(object: ReviewedObject): Item {
  return { text: headingOf(object), lines: object.hunks.length > 0 ? diffBlock(patchLinesOf(object)) : undefined };
}

function signedLinesOf({ removed, added }: Difference): string[] {
  return [...removed.map((text) => `- ${oneLine(text)}`), ...added.map((text) => `+ ${oneLine(text)}`)];
}

/** One item for each change of an image, however many objects have it. */
function imageItemsOf(objects: readonly ReviewedObject[]): Item[] {
  const users = new Map<string, string[]>();
  for (const object of objects) {
    for (const change of object.images ? imageChangesOf(object.images) : []) {
      append(users, change, labelOf(object));
    }
  }
  return [...users].map(([change, labels]) => ({ text: `- ${change} in ${someOf(labels, MAX_NAMED)}` }));
}

/** Pairs the old and the new images by their repository, and then whatever is left. */
function imageChangesOf({ removed, added }: Difference): string[] {
  const repositoryOf = (image: string): string => image.replace(/@.*/s, '').replace(/:[^/:]*$/, '');
  const old = new Map(removed.map((image) => [repositoryOf(image), image]));
  const paired = added.filter((image) => old.has(repositoryOf(image)));
  const replaced = new Set(paired.map((image) => old.get(repositoryOf(image))));
  const from = someOf(removed.filter((image) => !replaced.has(image)).map(span), MAX_IMAGES);
  const to = added.filter((image) => !old.has(repositoryOf(image))).map(span);
  const others = from === '' ? to.map((image) => `new ${image}`) : [`${from} → ${someOf(to, MAX_IMAGES) || 'none'}`];
  return [...paired.map((image) => `${span(old.get(repositoryOf(image)) ?? '')} → ${span(image)}`), ...others];
}
