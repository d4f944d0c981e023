// The sentences that the confirmations of several actions share.
import type { App } from '../../api/app.ts';
import { originOf } from '../../api/definition.ts';
import { ANNOTATION, annotationOf, provenOwnerOf } from '../../api/marks.ts';
import type { KubeObject } from '../../api/object.ts';
import { shortVersion } from '../../api/wording.ts';

type GateName = 'hold' | 'approval' | 'windows' | 'soak';

/** What those of `gates` that the App has will keep back. */
export function gateEffects({ spec, status: { hold, pending, verification } = {} }: App, gates: GateName[]): string[] {
  const next = pending?.nextWindow === undefined ? '' : ` The next one opens at ${pending.nextWindow}.`;
  const effects: Record<GateName, unknown> = {
    hold: hold && `This does not end the hold at ${shortVersion(hold)}.`,
    approval: spec.approval === 'manual' && 'A change still waits for approval.',
    windows: spec.windows?.length && `A change is deployed only while a window is open.${next}`,
    soak: verification?.state === 'Soaking' && `A change waits for the soak of ${shortVersion(verification)} to end.`,
  };
  return gates.map((gate) => effects[gate]).filter((effect) => typeof effect === 'string');
}

/** That the App's definition sets `paused` or `canceled`, and so undoes a change of them. */
export function definitionEffects(app: App, fields: readonly string[]): string[] {
  const field = originOf(app).templated.find((name) => fields.includes(name));
  if (field === undefined || annotationOf(app, ANNOTATION.instance) === undefined) return [];
  return [`The template of the App's definition sets ${field}, and will undo this. Change it there.`];
}

/** The App that deploys this one, as NAMESPACE/NAME. */
export function parentOf(app: KubeObject): string | undefined {
  return provenOwnerOf(app)?.replace(/@remote$/, ' in another cluster');
}
