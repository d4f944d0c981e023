import { Applications } from './applications/applications.ts';
import type { Companion, Surroundings } from './controller.ts';
import { Definitions } from './definitions/definitions.ts';
import { Notifier } from './notifications/notifier.ts';

export function companionsOf(surroundings: Surroundings): Companion[] {
  const companions = [new Notifier(surroundings), new Applications(surroundings)];
  // Definitions are cluster-scoped.
  return surroundings.confined ? companions : [...companions, new Definitions(surroundings)];
}
