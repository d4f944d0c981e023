import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { EarlierStage, Pin } from '../../../src/api/promotion.ts';
import { promotionChoices } from '../../../src/ui/actions/choices.ts';
import { appOf } from '../../support/manifests.ts';

const GIT: Pin = { field: 'spec.fetch[0].git', revision: 'old' };
const IMAGE: Pin = { field: 'spec.valuesFrom[0].imageTag', revision: '1.0@sha256:aa' };
const IMAGES = ['registry.test:5000/shop:1.1@sha256:bb'];

function stage(verified?: string, revision?: string, images?: string[]): EarlierStage {
  const verification =
    revision === undefined ? undefined : { revision, images, state: 'Soaking' as const, message: '' };
  return { name: 'staging', namespace: 'a', verified, verification };
}

test.for<[string, EarlierStage[], Pin[], string[]]>([
  ['nothing while the App has all that there is', [stage('old')], [GIT], []],
  ['what soaks', [stage('old', 'new')], [GIT], ['new']],
  ['what soaks, before anything is pinned', [stage(undefined, 'new')], [], ['new']],
  [
    'what only some stages have verified, once',
    [stage('new'), stage('old', 'new'), stage('next')],
    [GIT],
    ['new', 'next'],
  ],
  ['only the image, if only that is pinned', [stage(IMAGE.revision, 'new', IMAGES)], [IMAGE], ['1.1@sha256:bb']],
  ['the commit and the image', [stage(undefined, 'new', IMAGES)], [GIT, IMAGE], ['new,1.1@sha256:bb']],
  ['no image that the App does not follow', [stage('old', 'new', IMAGES)], [GIT], ['new']],
])('a promotion offers %s', ([, from, pins, revisions]) => {
  const app = { ...appOf('production', {}), status: { promotion: { from, pins } } } as App;
  expect(promotionChoices(app).map(({ args }) => args.revision)).toEqual(revisions);
});
