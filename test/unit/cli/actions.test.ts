import { expect, test } from 'vitest';
import type { App } from '../../../src/api/app.ts';
import type { JsonMap } from '../../../src/api/json.ts';
import { ANNOTATION, identityOf } from '../../../src/api/marks.ts';
import { idOf } from '../../../src/api/object.ts';
import type { ActionArguments, ActionName } from '../../../src/client/actions/action.ts';
import { ACTIONS } from '../../../src/client/actions/actions.ts';
import { appOf, withMetadata } from '../../support/manifests.ts';

function app(spec: JsonMap = {}, status: JsonMap = {}, annotations: Record<string, string> = {}): App {
  return { ...withMetadata(appOf('shop', spec), { namespace: 'a', uid: 'u', annotations }), status } as App;
}

const waiting = (id: string): App =>
  app({}, { pending: { id, revision: 'abcdef1', reason: 'AwaitingApproval', summary: '1 to add', changes: [] } });
const STAGE = app({ promotion: { from: [{ name: 'staging' }] } });
const HOLD = { reason: 'RollbackOnFailure', revision: 'good', heldBack: 'bad' };
const CHILD = { [ANNOTATION.identity]: identityOf({ namespace: 'a', name: 'root', remote: false }, idOf(app())) };
const TEMPLATED = { [ANNOTATION.instance]: 'Site/a/b', [ANNOTATION.template]: 'r;i;paused' };

test.for<[string, ActionName, App, ActionArguments, RegExp]>([
  ['a held App', 'sync', app({}, { hold: HOLD }), {}, /does not end the hold at good/],
  [
    'windows',
    'sync',
    app({ windows: [{}], approval: 'manual' }),
    { force: true },
    /windows are closed.*waits for approval/,
  ],
  ['a failed revision', 'resume', app({}, { hold: HOLD }), {}, /hold at good ends.*bad has failed before/],
  ['a child', 'resume', app({ paused: true }, {}, CHILD), {}, /parent a\/root sets paused/],
  ['a templated pause', 'pause', app({}, {}, TEMPLATED), {}, /definition sets paused, and will undo this/],
  ['a revision', 'promote', STAGE, { revision: 'v2' }, /deploys v2, whether or not/],
])('for %s, %s says what will happen', ([, name, subject, args, effects]) => {
  const planned = ACTIONS[name].plan(subject, args);
  expect('effects' in planned && planned.effects.join(' ')).toMatch(effects);
});

test.for<[string, ActionName, App, ActionArguments, JsonMap | undefined]>([
  ['the change that waits', 'approve', waiting('one'), { revision: 'one' }, { [ANNOTATION.approve]: 'one' }],
  ['its revision', 'approve', waiting('one'), { revision: 'abcdef1' }, { [ANNOTATION.approve]: 'one' }],
  ['an earlier change of the same revision', 'approve', waiting('two'), { revision: 'one' }, undefined],
  ['a revision', 'promote', STAGE, { revision: 'v2' }, { [ANNOTATION.promote]: 'id/v2' }],
  ['an empty revision', 'promote', STAGE, { revision: ' ' }, undefined],
  ['no valid plan', 'run', app(), { plan: 'a/b' }, undefined],
])('given %s, %s sends exactly that or refuses', ([, name, subject, args, annotations]) => {
  const planned = ACTIONS[name].plan(subject, args);
  expect('refusal' in planned ? undefined : planned.change?.('id').annotations).toEqual(annotations);
});
