import { splitLog } from '../../../api/wording.ts';
import type { LogUpdate } from '../../protocol.ts';
import { h, type Content, type View } from '../dom.ts';
import { empty, foldedList } from '../parts.ts';
import { follow } from '../server.ts';
import { MAX_LINES, newestLines } from './log-lines.ts';
import type { ObjectQuery } from './object-route.ts';

/** Within this many pixels of the end, the log counts as scrolled to it. */
const END_SLACK = 8;
const OPEN_NOTES = 4;
const CLOCK = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

type Line = LogUpdate['lines'][number] & { view?: View };

/** The lines of one stream of logs. While the user reads further up, the lines on the page stay as they are. */
export class LogView {
  readonly close: () => void;
  private lines: Line[] = [];
  private shown = h('div');
  private notes: LogUpdate['notes'] = [];
  private readonly labels = new Set<string>();
  private state: 'connecting' | 'open' | 'ended' | Error = 'connecting';
  private isFollowing = true;
  private hasNewLines = false;
  private keys = 0;
  /** Where the log was last scrolled to, by the page or by the user. */
  private scrollTop = 0;

  constructor(
    url: string,
    private readonly query: ObjectQuery,
    private readonly change: (query: ObjectQuery) => void,
    private readonly redraw: () => void,
  ) {
    const setState = (state: LogView['state']): void => {
      this.state = state;
      redraw();
    };
    this.close = follow<LogUpdate>({
      url: () => url,
      onUpdate: (update) => this.receive(update),
      onError: setState,
      onEnd: () => setState('ended'),
    });
  }

  view(containers: readonly string[], unmask: View): { tools: Content; body: Content } {
    const { state, notes } = this;
    const items = notes.map((note) => noteView(note, unmask));
    const failure = state instanceof Error && `The logs are not being followed: ${state.message}.`;
    const nothing = state === 'connecting' ? 'Loading…' : notes.length === 0 && !failure && 'There are no lines yet.';
    const attributes = { key: 'log', role: 'log', 'aria-live': 'off', 'aria-label': 'Lines', tabindex: '0' };
    const onscroll = (event: Event): void => this.scrolled(event.target as Element);
    const body = [
      failure && h('p.log-notes.bad.small', { key: 'failure', role: 'alert' }, failure),
      items.length > 0 && h('div.log-notes.small', { key: 'notes' }, foldedList('ul', items, OPEN_NOTES, 'more')),
      this.shown.children.length > 0
        ? h(this.labels.size > 1 ? 'div.log.labelled' : 'div.log', { ...attributes, onscroll }, this.shown)
        : nothing && empty(nothing),
    ];
    return { tools: this.tools(containers), body };
  }

  private tools(containers: readonly string[]): View {
    const { container = '', previous } = this.query;
    const names = [...new Set(['', ...containers, container])];
    const options = names.map((name) =>
      h('option', { value: name, selected: name === container }, name || 'All containers'),
    );
    const choose = (event: Event): void => this.change({ container: (event.target as HTMLSelectElement).value });
    const toggle = (label: string, isOn: boolean, onclick: () => void): View =>
      h('button.switch.box', { key: label, 'aria-pressed': `${isOn}`, onclick }, label);
    const news = this.hasNewLines ? 'Paused, with new lines below' : 'Paused';
    const limit = this.lines.length === MAX_LINES && `The last ${MAX_LINES} lines`;
    return h('div.tools.inline.wrap', {}, [
      h('span.muted', { key: 'state' }, this.isFollowing || previous ? limit : news),
      names.length > 2 && h('select.box', { key: 'container', 'aria-label': 'Container', onchange: choose }, options),
      toggle('Previous', Boolean(previous), () => this.change({ previous: previous ? '' : 'true' })),
      !previous && toggle('Follow', this.isFollowing, () => this.setFollowing(!this.isFollowing)),
    ]);
  }

  private receive({ isFirst, lines, notes }: LogUpdate): void {
    for (const { label } of lines) if (this.labels.size < 2) this.labels.add(label);
    this.lines = newestLines([...(isFirst ? [] : this.lines), ...lines]);
    this.notes = notes;
    this.state = 'open';
    this.hasNewLines ||= lines.length > 0;
    // A redraw would end a selection, and a scroll event comes only with the next frame.
    const box = document.querySelector('.log');
    const isSelecting = getSelection()?.isCollapsed === false && box?.contains(getSelection()?.anchorNode ?? null);
    const isAway = box !== null && (isSelecting || (box.scrollTop < this.scrollTop && !isAtEnd(box)));
    this.setFollowing(this.isFollowing && !isAway);
  }

  private scrolled(box: Element): void {
    const hasMoved = box.scrollTop !== this.scrollTop;
    this.scrollTop = box.scrollTop;
    if (hasMoved && isAtEnd(box) !== this.isFollowing) this.setFollowing(!this.isFollowing);
  }

  private setFollowing(isFollowing: boolean): void {
    this.isFollowing = isFollowing;
    if (isFollowing || this.shown.children.length === 0) {
      this.shown = h(
        'div',
        {},
        this.lines.map((line) => (line.view ??= lineView(line, this.keys++))),
      );
      this.hasNewLines = false;
    }
    this.redraw();
    const box = document.querySelector('.log');
    if (box === null || !isFollowing) return;
    box.scrollTop = box.scrollHeight;
    this.scrollTop = box.scrollTop;
  }
}

function isAtEnd({ scrollHeight, scrollTop, clientHeight }: Element): boolean {
  return scrollHeight - scrollTop - clientHeight < END_SLACK;
}

function noteView({ label, text, problem }: LogUpdate['notes'][number], unmask: View): View {
  const [words, kept] = splitLog(text);
  const content = [h('b', {}, label), ` ${words}${kept ? '. Its log ends:' : ''} `, problem === 'withheld' && unmask];
  return h(problem ? 'li.poor' : 'li', { key: label }, content, kept && h('pre', {}, kept));
}

function lineView({ time, label, text, isRemark }: Line, key: number): View {
  const clock = time && h('time', { title: time }, CLOCK.format(Date.parse(time)));
  return h(isRemark ? 'p.remark' : 'p', { key: `${key}` }, clock, h('span.source', {}, `${label} `), text);
}
