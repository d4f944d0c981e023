import type { ObjectDetail } from '../../../api/object-view.ts';
import { splitLog } from '../../../api/wording.ts';
import type { ObjectUpdate } from '../../protocol.ts';
import { statusOf } from '../app/tree.ts';
import type { Connection } from '../connection.ts';
import { h, type Content, type View } from '../dom.ts';
import { badge, empty, gapList, pageTitle } from '../parts.ts';
import { listHref } from '../route.ts';
import { urlOf } from '../server.ts';
import { LogView } from './logs.ts';
import { manifestView } from './manifest.ts';
import { hrefWithin, type ObjectQuery } from './object-route.ts';

interface Place {
  kind: string;
  namespace: string;
  name: string;
  /** The address of the list. */
  back: string;
}

/** The logs and the manifests of one of an App's objects. */
export class ObjectPage {
  private update: ObjectUpdate | undefined;
  private logs: LogView | undefined;
  /** The user has asked for what may quote a secret. It is in no address, so that no link can ask for it. */
  private isUnmasked = false;

  constructor(
    private readonly place: Place,
    private query: ObjectQuery,
    private readonly connection: Connection,
    private readonly redraw: () => void,
  ) {
    this.follow();
  }

  close(): void {
    this.logs?.close();
    this.logs = undefined;
  }

  view(): Content {
    if (this.update === undefined) return undefined;
    const { object, gaps } = this.update;
    const { namespace, name, back } = this.place;
    const links = [
      [back, 'Apps'],
      [listHref({ namespace }), namespace],
      [hrefWithin({}), name],
    ];
    const crumbs = links.map(([href, text], index) => [index > 0 && ' / ', h('a', { href }, text)]);
    const { node } = object ?? {};
    const [kind, ...address] = this.query.object?.split('/') ?? [];
    const tags = [kind && h('span.tag', {}, kind.split('.')[0]), node?.role === 'hook' && h('span.tag', {}, 'hook')];
    const isShown = object !== undefined || this.logs !== undefined;
    const absent = `${name} has no such object${gaps.length > 0 ? ' that could be listed' : ''}${isShown ? ' any more' : ''}.`;
    const lead = object
      ? [node?.info, splitLog(node?.message ?? '')[0]].filter(Boolean).join(' · ')
      : isShown && absent;
    return [
      h('nav.crumbs.muted.small', { 'aria-label': 'Breadcrumbs' }, crumbs),
      pageTitle(address.at(-1) ?? `Logs of ${name}`, tags, node && badge(statusOf(node))),
      h('p.lead.muted', {}, lead),
      isShown ? this.card(object ?? { containers: [] }) : h('div.card.box', {}, empty(absent)),
      // The logs have their own notes.
      this.logs === undefined && gapList(gaps),
    ];
  }

  private card({ containers, manifests }: ObjectDetail): View {
    const tab = (name: string, isCurrent: boolean): View => {
      const href = hrefWithin({ object: this.query.object, tab: name.toLowerCase() });
      return h('a', { href, 'aria-current': isCurrent && 'page' }, name);
    };
    const tabs = [containers && tab('Logs', !manifests), this.query.object && tab('Manifest', Boolean(manifests))];
    const unmask = h('button.plain', { onclick: () => this.unmask() }, 'Show it all the same');
    const { tools, body } = manifests
      ? manifestView(manifests, unmask)
      : (this.logs?.view(containers ?? [], unmask) ?? {});
    const header = h('header.inline.wrap.small', {}, h('nav.tabs.inline', { 'aria-label': 'Views' }, tabs), tools);
    return h('section.card.box', { key: 'object', 'aria-label': manifests ? 'Manifest' : 'Logs' }, header, body);
  }

  private urlFor(path: string, query: ObjectQuery): string {
    const { kind, namespace, name } = this.place;
    const given = Object.entries({ ...query, unmasked: this.isUnmasked ? 'true' : '' }).filter(([, value]) => value);
    return urlOf(path, { kind, namespace, name, ...Object.fromEntries(given) });
  }

  private follow(): void {
    const { object, tab } = this.query;
    this.connection.follow(this.urlFor('live/object', { object, tab }), (update: ObjectUpdate) => {
      this.update = update;
      // The lines of a pod that has gone stay on the page.
      if (update.object?.manifests) this.close();
      else if (update.object && this.logs === undefined) this.openLogs();
    });
  }

  private openLogs(): void {
    this.close();
    const change = (query: ObjectQuery): void => {
      this.query = { ...this.query, ...query };
      history.replaceState(history.state, '', hrefWithin(this.query));
      this.openLogs();
      this.redraw();
    };
    this.logs = new LogView(this.urlFor('logs', this.query), this.query, change, this.redraw);
  }

  private unmask(): void {
    this.isUnmasked = true;
    if (this.logs === undefined) this.follow();
    else this.openLogs();
    this.redraw();
  }
}
