import type { ChangedObject, Changes, Summary } from '../../api/view.ts';
import { objectLabel } from '../../api/wording.ts';
import { h, type View } from './dom.ts';
import { fetchJson, urlOf } from './server.ts';

const MAX_OPEN_OBJECTS = 20;
const RETRY_MS = 3000;
const LINE_CLASSES: Readonly<Record<string, string>> = { '+': '.added', '-': '.removed', '@': '.muted' };
const LOADING = h('p.changes.muted.small', { role: 'status' }, 'Loading…');

/** One diff, which is fetched when it is first shown, and again after a failure for as long as it is shown. */
export class Diff {
  view: View = LOADING;
  state: 'unloaded' | 'loading' | 'loaded' | 'failed' = 'unloaded';
  private retry: ReturnType<typeof setTimeout> | undefined;

  /** `url` answers with `Changes`. Objects in `namespace` are named without it. */
  constructor(
    private readonly url: string,
    private readonly namespace: string | undefined,
    private readonly redraw: () => void,
  ) {}

  /** Does nothing if the diff is loaded or on its way. */
  async load(): Promise<void> {
    if (this.state === 'loading' || this.state === 'loaded') return;
    clearTimeout(this.retry);
    this.show('loading', LOADING);
    await this.fetch();
  }

  private async fetch(): Promise<void> {
    this.state = 'loading';
    try {
      this.show('loaded', changesView(await fetchJson<Changes>(this.url), this.namespace));
    } catch (error) {
      const text = `The diff could not be read: ${(error as Error).message}. Trying again…`;
      this.show('failed', h('p.changes.muted.small', { role: 'status', 'data-failed': this.url }, text));
      this.retry = setTimeout(() => this.retryIfShown(), RETRY_MS);
    }
  }

  private retryIfShown(): void {
    if (document.querySelector(`[data-failed="${CSS.escape(this.url)}"]`)?.checkVisibility()) void this.fetch();
    else this.show('unloaded', LOADING);
  }

  private show(state: Diff['state'], view: View): void {
    this.state = state;
    this.view = view;
    this.redraw();
  }
}

/** The address of the diff of deploy `to` against `from`, or else against the deploy before it. */
export function deployDiffUrl(summary: Summary, to: number, from?: number): string {
  const [namespace = '', name = ''] = summary.app?.split('/') ?? [summary.namespace, summary.name];
  return urlOf('changes', { namespace, name, number: `${to}`, ...(from && { from: `${from}` }) });
}

export function changesView({ objects, notes }: Changes, namespace: string | undefined): View {
  const objectView = (object: ChangedObject): View => {
    const lines = object.lines.map((line) => h(`span${LINE_CLASSES[line.charAt(0)] ?? ''}`, {}, `${line}\n`));
    const title = h('summary', {}, objectLabel(object, namespace), h('span.tag', {}, object.change));
    return h('details.diff.card.box', { open: objects.length <= MAX_OPEN_OBJECTS }, title, h('pre', {}, lines));
  };
  return h('div.changes.stack.small', {}, h('p.muted', {}, notes.join(' ')), objects.map(objectView));
}
