import { appKey } from '../../../api/app.ts';
import { ANNOTATION, annotationOf } from '../../../api/marks.ts';
import type { CheckedApp, PlacedObject } from './apps.ts';
import { nameOf } from './findings.ts';
import { groupBy } from '../../../host/groups.ts';
import type { Finding } from './report.ts';

export interface Holding {
  app: CheckedApp;
  object: PlacedObject;
}

export function deployedBy({ objects }: CheckedApp): PlacedObject[] {
  return objects.filter(({ role }) => role === 'deployed');
}

export function holdingsOf(apps: readonly CheckedApp[]): Holding[] {
  return apps.flatMap((app) => deployedBy(app).map((object) => ({ app, object })));
}

export function takesFrom({ manifest }: PlacedObject, { manifest: { metadata } }: CheckedApp): boolean {
  return annotationOf(manifest, ANNOTATION.takeFrom) === appKey(metadata);
}

/** The agent lets one App have an object and fails the others, but for a chart's `crds/` and for `take-from`. */
export function twoOwners(apps: readonly CheckedApp[]): Finding[] {
  const holdings = holdingsOf(apps).filter(({ object }) => !object.isChartCrd);
  const groups = groupBy(holdings, ({ app, object }) => `${app.scope}\0${app.target}\0${object.key}`);
  return [...groups.values()].flatMap((group) => {
    const yielding = new Set(group.map(({ object }) => annotationOf(object.manifest, ANNOTATION.takeFrom)));
    const [first, ...others] = group.filter(({ app }) => !yielding.has(appKey(app.manifest.metadata)));
    return others.map(({ app, object: { manifest, file = app.file, line } }): Finding => {
      const place = [first?.object.file, first?.object.line].filter(Boolean).join(':');
      const message = `the App ${first?.app.label} deploys it too${place && `, from ${place}`}. Remove it from one of them, or annotate one with ${ANNOTATION.takeFrom}`;
      return {
        level: 'problem',
        reason: 'OwnedByOtherApp',
        app: app.label,
        otherApp: first?.app.label,
        object: nameOf(manifest),
        file,
        line,
        message,
      };
    });
  });
}
