import { Applications } from './applications/applications.ts';
import type { Controller, ControllerContext } from './controller.ts';
import { Definitions } from './definitions/definitions.ts';
import { Notifier } from './notifications/notifier.ts';

export function startControllers(context: ControllerContext): Controller[] {
  const controllers = [new Notifier(context), new Applications(context)];
  // Definitions are cluster-scoped.
  return context.confined ? controllers : [...controllers, new Definitions(context)];
}
