import { Applications } from './applications/applications.ts';
import type { Controller, ControllerContext } from './controller.ts';
import { Definitions } from './definitions/definitions.ts';
import { Notifier } from './notifications/notifier.ts';

export function startControllers(surroundings: ControllerContext): Controller[] {
  const companions = [new Notifier(surroundings), new Applications(surroundings)];
  // Definitions are cluster-scoped.
  return surroundings.confined ? companions : [...companions, new Definitions(surroundings)];
}
