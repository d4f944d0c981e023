import type { ChangedObject, Changes, Summary } from '../../api/view.ts';
import { objectLabel } from '../../api/wording.ts';
import { h, type View } from './dom.ts';

const MAX_OPEN_OBJECTS = 20;
const LINE_CLASSES: Readonly<Record<string, string>> = { '+': '.added', '-': '.removed', '@': '.muted' };
const LOADING = h('p.changes.muted.small', { role: 'status' }, 'Loading…');

/** One diff, which is fetched when it is first shown. A failure lasts only until the next `load`. */
export class Diff {
  view: View = LOADING;
  state: 'unloaded' | 'loading' | 'loaded' | 'failed' = 'unloaded';

  /** `url` answers with `Changes`. Objects in `namespace` are named without it. */
  constructor(
    private readonly url: string,
    private readonly namespace: string | undefined,
    private readonly redraw: () => void,
  ) {}

  /** Does nothing if the diff is loaded or on its way. */
  async load(): Promise<void> {
    if (this.state === 'loading' || this.state === 'loaded') return;
    this.show('loading', LOADING);
    try {
      const response = await fetch(this.url);
      if (response.ok) this.show('loaded', changesView((await response.json()) as Changes, this.namespace));
      else this.fail(await response.text());
    } catch {
      this.fail('towline ui does not answer');
    }
  }

  private fail(cause: string): void {
    const retry = h('button.box', { type: 'button', onclick: () => void this.load() }, 'Try again');
    this.show(
      'failed',
      h('p.changes.muted.small', { role: 'status' }, `The diff could not be read: ${cause}. `, retry),
    );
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
  const query = new URLSearchParams({ namespace, name, number: `${to}`, ...(from && { from: `${from}` }) });
  return `changes?${query.toString()}`;
}

export function changesView({ objects, notes }: Changes, namespace: string | undefined): View {
  const objectView = (object: ChangedObject): View => {
    const lines = object.lines.map((line) => h(`span${LINE_CLASSES[line.charAt(0)] ?? ''}`, {}, `${line}\n`));
    const title = h('summary', {}, objectLabel(object, namespace), h('span.tag', {}, object.change));
    return h('details.diff.card.box', { open: objects.length <= MAX_OPEN_OBJECTS }, title, h('pre', {}, lines));
  };
  return h('div.changes.stack.small', {}, h('p.muted', {}, notes.join(' ')), objects.map(objectView));
}
