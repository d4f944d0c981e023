import { BlockList, isIP } from 'node:net';

/** The operator's rules. Each is a name, `*.domain`, an address, a range, or `loopback`. */
export interface HostRules {
  allow?: readonly string[] | undefined;
  deny?: readonly string[] | undefined;
}

/** The message names the host and the rule that refuses it. */
export class ForbiddenHost extends Error {}

/** A connection to an unspecified address reaches this machine too. */
const LOOPBACK = ['127.0.0.0/8', '0.0.0.0/8', '::1', '::', 'localhost', '*.localhost'];
const NAME = /^(\*\.)?([a-z0-9_][a-z0-9_-]*\.)*[a-z_][a-z0-9_-]*$/;

class HostSet {
  hasAddresses = false;
  private readonly names: string[] = [];
  private readonly addresses = new BlockList();

  constructor(rules: readonly string[]) {
    for (const rule of rules.flatMap((given) => (given === 'loopback' ? LOOPBACK : [given]))) {
      const [, address = '', bits] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(rule) ?? [];
      const width = isIP(address) === 4 ? 32 : 128;
      if (isIP(address) !== 0 && Number(bits ?? width) <= width) {
        this.addresses.addSubnet(address, Number(bits ?? width), familyOf(address));
        this.hasAddresses = true;
      } else if (NAME.test(normalizeHost(rule))) {
        this.names.push(normalizeHost(rule));
      } else {
        throw new Error(`${JSON.stringify(rule)} is no name, *.domain, address, range or "loopback"`);
      }
    }
  }

  has(host: string): boolean {
    if (isIP(host) !== 0) return this.addresses.check(host, familyOf(host));
    return this.names.some((name) => (name.startsWith('*.') ? host.endsWith(name.slice(1)) : host === name));
  }
}

/** Cloud metadata services hand out the node's credentials at these addresses. */
const METADATA = new HostSet(['169.254.0.0/16', 'fe80::/10', 'fd00:ec2::254']);
const THIS_MACHINE = new HostSet(['loopback']);

/** Which hosts an App may make the agent connect to. */
export class HostPolicy {
  private readonly allowed: HostSet | undefined;
  private readonly denied: HostSet;

  /** Throws for a rule that is malformed. */
  constructor({ allow = [], deny = [] }: HostRules = {}) {
    this.allowed = allow.length > 0 ? new HostSet(allow) : undefined;
    this.denied = new HostSet(deny);
  }

  /** Throws ForbiddenHost. Without `resolved`, a name passes if an address rule could still allow it. */
  check(hostname: string, resolved?: readonly string[]): void {
    const host = normalizeHost(hostname);
    const addresses = isIP(host) === 0 ? resolved?.map(normalizeHost) : [host];
    const refuse = (detail: string, address = host): never => {
      throw new ForbiddenHost(`${host} ${detail}${address === host ? '' : ` (${address})`}`);
    };
    for (const address of [host, ...(addresses ?? [])]) {
      if (METADATA.has(address)) refuse('is a link-local or metadata address', address);
      if (this.denied.has(address)) refuse("is refused by the agent's --deny-host", address);
    }
    const { allowed } = this;
    if (allowed === undefined || allowed.has(host)) return;
    if (addresses ? addresses.length > 0 && addresses.every((address) => allowed.has(address)) : allowed.hasAddresses)
      return;
    refuse("is not among the agent's --allow-host");
  }

  /** True for a name that only its addresses can allow. */
  needsAddresses(hostname: string): boolean {
    const host = normalizeHost(hostname);
    return isIP(host) === 0 && this.allowed?.has(host) === false;
  }
}

export function isLoopback(hostname: string): boolean {
  return THIS_MACHINE.has(normalizeHost(hostname));
}

/** Removes the brackets and zone of an IPv6 address, and the final dot of a name. */
export function normalizeHost(hostname: string): string {
  return hostname.toLowerCase().replace(/^\[|\]$|%.*|\.+$/g, '');
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}
