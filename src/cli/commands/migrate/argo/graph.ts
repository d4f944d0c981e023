import { canonicalJson } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { ARGO_NAMESPACE } from './app.ts';
import { deploymentOf, type Deployment, type Reader } from './deployment.ts';
import { deploys } from './repository.ts';
import { expand, type Expansion } from './set/expand.ts';

const MAX_DEPTH = 16;
const MAX_APPLICATIONS = 5000;

/** An Application or an ApplicationSet, with what it leads to. */
export interface Node {
  object: KubeObject;
  /** The Application itself, or those that the ApplicationSet generates. */
  deployments: Deployment[];
  expansion?: Expansion;
  /** Why it was not followed. */
  failure?: string;
  next: { node: Node; through: Deployment }[];
}

export function nameOf({ kind, metadata }: KubeObject): string {
  return `${kind}/${metadata.namespace || ARGO_NAMESPACE}/${metadata.name}`;
}

/** Renders Applications and ApplicationSets, and those that they deploy. Equal objects are rendered once. */
export class Graph {
  private readonly nodes = new Map<string, Node>();
  private applications = 0;

  constructor(private readonly reader: Reader) {}

  async follow(object: KubeObject, depth = 0): Promise<Node> {
    const key = canonicalJson(object);
    const known = this.nodes.get(key);
    if (known !== undefined) return known;
    const node: Node = { object, deployments: [], next: [] };
    if (depth > MAX_DEPTH) return { ...node, failure: `it is over ${MAX_DEPTH} Applications below a root` };
    this.nodes.set(key, node);
    if (object.kind === 'ApplicationSet') node.expansion = await expand(object, this.reader.repository);
    const applications = node.expansion?.generated.map(({ application }) => application) ?? [object];
    this.applications += applications.length;
    if (this.applications > MAX_APPLICATIONS) {
      throw new Error(`the checkout leads to over ${MAX_APPLICATIONS} Applications. Name the folder of one cluster`);
    }
    for (const application of applications) {
      const through = await deploymentOf(application, node.expansion !== undefined, this.reader);
      node.deployments.push(through);
      for (const given of through.gives.filter(deploys))
        node.next.push({ node: await this.follow(given, depth + 1), through });
    }
    return node;
  }
}

/** The node and all that it leads to, each once. */
export function reachedFrom(node: Node): Set<Node> {
  const reached = new Set([node]);
  for (const one of reached) for (const { node: next } of one.next) reached.add(next);
  return reached;
}
