// Views describe elements, and `patch` changes only what differs, so that an update keeps focus, selection and scroll.
// Strings only ever become text nodes and attribute values.

type Attribute = string | boolean | undefined | ((event: Event) => void);

export interface View {
  tag: string;
  /** `key` tells siblings apart across updates. A function is an event handler, such as `onclick`. */
  attributes: Readonly<Record<string, Attribute>>;
  children: readonly (View | string)[];
}

export type Content = View | string | false | undefined | readonly Content[];

const SVG = 'http://www.w3.org/2000/svg';
const shown = new WeakMap<Node, View>();

/** `selector` is a tag and its classes, as in `p.note`. */
export function h(selector: string, attributes: View['attributes'] = {}, ...content: Content[]): View {
  const [tag = 'div', ...classes] = selector.split('.');
  return { tag, attributes: { class: classes.join(' ') || undefined, ...attributes }, children: flat(content) };
}

function flat(content: Content, into: (View | string)[] = []): (View | string)[] {
  if (!content) return into;
  if (typeof content === 'string' || 'tag' in content) into.push(content);
  else for (const one of content) flat(one, into);
  return into;
}

/** Makes the children of `parent` what `content` describes. A view that is the same object as before is skipped. */
export function patch(parent: Element, content: Content): void {
  const keyOf = (view: View | string | undefined, index: number): string =>
    typeof view === 'object' ? `${view.tag} ${String(view.attributes.key ?? index)}` : String(index);
  const stale = new Set<Node>(parent.childNodes);
  const reusable = new Map([...stale].map((node, index) => [keyOf(shown.get(node), index), node]));
  const nodes = flat(content).map((view, index) => {
    const old = reusable.get(keyOf(view, index));
    return updated(old && stale.delete(old) ? old : created(view, parent), view);
  });
  for (const node of stale) parent.removeChild(node);
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function created(view: View | string, parent: Element): Node {
  if (typeof view === 'string') return document.createTextNode(view);
  const isSvg = view.tag === 'svg' || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

function updated(node: Node, view: View | string): Node {
  if (typeof view === 'string') {
    if (node.nodeValue !== view) node.nodeValue = view;
    return node;
  }
  const before = shown.get(node);
  if (before === view || !(node instanceof Element)) return node;
  shown.set(node, view);
  patch(node, view.children);
  for (const name of Object.keys({ ...before?.attributes, ...view.attributes })) {
    const value = view.attributes[name];
    // An attribute that the view did not change keeps what the user set, such as whether a branch is open.
    const current: unknown = name === 'value' ? Reflect.get(node, name) : before?.attributes[name];
    if (name === 'key' || value === current) continue;
    if (name === 'value' || name.startsWith('on')) Reflect.set(node, name, value ?? null);
    else if (typeof value === 'string' || value === true) node.setAttribute(name, value === true ? '' : value);
    else node.removeAttribute(name);
  }
  return node;
}
