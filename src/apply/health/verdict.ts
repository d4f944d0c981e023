import type { Component } from '../../api/status.ts';

export interface Health {
  state: Component['health'];
  message?: string;
  /** The HealthRule for the object is broken, so nothing is known of its health. The state is Progressing. */
  isUnjudged?: boolean;
  /** The object is an App that waits for an earlier stage, a soak, an approval or a window. The state is Progressing. */
  isGated?: boolean;
  /** What a Progressing custom object lacks. A later wave or a post hook may bring it. */
  lacks?: 'controller' | 'object';
  /** Kubernetes calls the workload available, and its pods have only to stay up. The state is Progressing. */
  mustStayUp?: boolean;
}

/** What a rule says of an object, before the text that it copied from the object is masked and shortened. */
export interface Finding extends Health {
  /** Text from the object, which may hold a secret. It follows `message`. */
  quote?: string;
}

export const HEALTHY: Health = { state: 'Healthy' };

export function progressing(message: string): Health {
  return { state: 'Progressing', message };
}

export function failed(message: string): Health {
  return { state: 'Failed', message };
}

export const NOT_OBSERVED = progressing('its controller has not seen the latest change yet');
