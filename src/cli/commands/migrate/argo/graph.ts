import { canonicalJson } from '../../../../api/json.ts';
import type { KubeObject } from '../../../../api/object.ts';
import { mapLimited } from '../../../../host/concurrency.ts';
import { ARGO_NAMESPACE } from './app.ts';
import { deploymentOf, type Deployment, type Reader } from './deployment.ts';
import { deploys } from './repository.ts';
import { expand, type Expansion } from './set/expand.ts';

const MAX_DEPTH = 16;
const MAX_APPLICATIONS = 5000;
const PARALLEL_RENDERS = 12;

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
  private readonly rendered = new Map<string, Node>();
  private readonly linked = new Set<Node>();
  private applications = 0;

  constructor(private readonly reader: Reader) {}

  /** The node of each object. */
  async follow(objects: readonly KubeObject[]): Promise<Node[]> {
    let level = objects;
    for (let depth = 0; depth <= MAX_DEPTH && level.length > 0; depth++) level = await this.render(level);
    return objects.map((object) => this.link(object, 0));
  }

  /** Renders side by side, so that hosts that do not answer are waited for together. Returns what the objects deploy. */
  private async render(objects: readonly KubeObject[]): Promise<KubeObject[]> {
    const nodes: Node[] = [];
    for (const object of objects) {
      const [key, node] = [canonicalJson(object), { object, deployments: [], next: [] }];
      if (this.rendered.has(key)) continue;
      this.rendered.set(key, node);
      nodes.push(node);
    }
    const generated = await mapLimited(nodes, PARALLEL_RENDERS, async (node) => {
      if (node.object.kind === 'ApplicationSet') node.expansion = await expand(node.object, this.reader.repository);
      const applications = node.expansion?.generated.map(({ application }) => application) ?? [node.object];
      this.applications += applications.length;
      if (this.applications > MAX_APPLICATIONS) {
        throw new Error(`the checkout leads to over ${MAX_APPLICATIONS} Applications. Name the folder of one cluster`);
      }
      return applications.map((application, index) => ({ node, application, index }));
    });
    await mapLimited(generated.flat(), PARALLEL_RENDERS, async ({ node, application, index }) => {
      node.deployments[index] = await deploymentOf(application, node.expansion !== undefined, this.reader);
    });
    return nodes.flatMap(({ deployments }) => deployments.flatMap(({ gives }) => gives.filter(deploys)));
  }

  private link(object: KubeObject, depth: number): Node {
    const node = this.rendered.get(canonicalJson(object));
    if (node !== undefined && this.linked.has(node)) return node;
    if (node === undefined || depth > MAX_DEPTH)
      return { object, deployments: [], next: [], failure: `it is over ${MAX_DEPTH} Applications below a root` };
    this.linked.add(node);
    for (const through of node.deployments) {
      for (const given of through.gives.filter(deploys)) node.next.push({ node: this.link(given, depth + 1), through });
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
