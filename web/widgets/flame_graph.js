// A flame graph, root at the top: click or Enter zooms, and the arrow keys walk the boxes.
import { rootBranch } from '../lib/branches.js';
import { diverging, KIND_COLOURS, LESS, mix, MORE, NEUTRAL, nthColour, tint } from '../lib/colours.js';
import { h, onKeys, show } from '../lib/dom.js';
import { follow, remember, setting } from '../lib/link.js';
import { nameNode } from '../lib/names.js';
import { functionLink } from '../lib/places.js';
import { sumBy } from '../lib/table.js';
import { percent, signed } from '../lib/units.js';
import { legend } from './bars.js';
import { matcher, searchBox, toggle, toolbar } from './controls.js';
import { Surface } from './surface.js';
import { hideTip } from './tooltip.js';

/** @typedef {import('../lib/branches.js').Branch} Branch */
/** @typedef {{ branch: Branch, x: number, width: number }} Box */

const ROW = 20;
const NARROWEST = 0.6;
const TRUNK = 0.85;
const COLOURED_MODULES = 7;

/** Frames of one family have one colour: a language, a kind of wait, or a module. @param {import('../lib/stacks.js').Frame} frame */
const familyOf = ({ name, module, language }) => language || (module === '[waiting]' ? name.slice(1, -1) : module);

/** Of the families that weigh most. @param {import('../lib/stacks.js').Stacks} stacks */
function familyColours(stacks) {
  const names = stacks.frames.map(familyOf);
  // By all the time under where a family is entered, so that those which only call others stand out too.
  const entries = [...stacks.frame.keys()].filter(
    (node) => node && names[stacks.frame[node]] !== names[stacks.frame[stacks.parent[node]]],
  );
  const families = sumBy(
    entries,
    (node) => names[stacks.frame[node]],
    (node) => stacks.total.now[node],
  )
    .filter(([, weight]) => weight)
    .map(([family]) => family);
  const fixed = families.flatMap((family) => [...KIND_COLOURS].filter(([name]) => name === family));
  const free = Array.from({ length: COLOURED_MODULES }, (_, i) => nthColour(i)).filter(
    (colour) => !fixed.some(([, taken]) => taken === colour),
  );
  const modules = families.filter((family) => !KIND_COLOURS.has(family)).slice(0, free.length);
  return new Map([...fixed, ...modules.map((module, i) => /** @type {[string, string]} */ ([module, free[i]]))]);
}

export class FlameGraph {
  /**
   * @param {import('../lib/stacks.js').Stacks} stacks
   * @param {{ controls?: import('../lib/dom.js').Child[], fit?: number }} options `fit`: as tall as it needs, up to so
   *   many rows
   */
  constructor(stacks, { controls = [], fit = 0 } = {}) {
    this.stacks = stacks;
    this.fit = fit;
    this.compares = stacks.total.before[0] > 0;
    this.colours = familyColours(stacks);
    this.zoomed = this.root = rootBranch(stacks, false);
    /** @type {Branch | null} */
    this.current = null;
    /** By depth. @type {Box[][]} */
    this.boxes = [];
    this.laidOutFor = 0;
    /** By frame; null without a search. @type {boolean[] | null} */
    this.matching = null;
    this.status = h('span', { class: 'note grow', role: 'status' });
    this.surface = new Surface(
      'Flame graph. Arrow keys move, Enter zooms in, Escape zooms out, O opens the function.',
      () => this.paint(),
    );
    this.element = h('div', { class: 'chart' }, this.toolbar(controls), this.surface.element, this.legend());
    this.listen();
    this.rebuild();
  }

  /** Which profile gives the widths. */
  get side() {
    return this.compares && setting('widths') ? 'before' : 'now';
  }

  /** @param {import('../lib/dom.js').Child[]} controls */
  toolbar(controls) {
    const turn = () => this.rebuild();
    return toolbar(
      ...controls,
      searchBox('search', 'Search functions', () => this.search()),
      setting('name') && setting('only') && toggle('only', `Only ${setting('name').slice(0, 30)}`, () => this.search()),
      this.status,
      this.compares && toggle('widths', 'Widths from before', turn),
      toggle('invert', 'Invert', turn),
      h('button', { onclick: () => this.zoom(this.root) }, 'Reset zoom'),
    );
  }

  legend() {
    if (this.compares)
      return legend([
        ['less time', LESS],
        ['the same', diverging(0)],
        ['more time', MORE],
      ]);
    const { frame, frames, total } = this.stacks;
    const others = frame.some((at, node) => at && total.now[node] && !this.colours.has(familyOf(frames[at])));
    return legend([...this.colours, ...(others ? [/** @type {[string, string]} */ (['other', NEUTRAL])] : [])]);
  }

  rebuild() {
    let branch = (this.root = rootBranch(this.stacks, Boolean(setting('invert'))));
    for (const frame of setting('zoom').split('.'))
      branch = branch.children.find((child) => String(child.frame) === frame && child[this.side] > 0) ?? branch;
    this.showBranch(branch);
    this.search();
  }

  /** @param {Branch} branch */
  zoom(branch) {
    remember({ zoom: branch.path.map(({ frame }) => frame).join('.') });
    this.showBranch(branch);
  }

  /** @param {Branch} branch */
  linkOf({ frame }) {
    const { name, module } = this.stacks.frames[this.stacks.frames[frame].origin];
    return frame ? functionLink(name, module) : undefined;
  }

  /** @param {Branch} branch */
  showBranch(branch) {
    this.zoomed = branch;
    this.current &&= branch;
    this.laidOutFor = 0;
    hideTip();
    this.describe();
    this.surface.repaint();
  }

  search() {
    const matches = matcher(setting('search'));
    const { frames } = this.stacks;
    const only = !matches && setting('only') ? (this.stacks.findFrame(setting('name'), setting('module')) ?? -1) : 0;
    this.matching = matches
      ? frames.map(({ name }, frame) => frame > 0 && matches(name))
      : only
        ? frames.map(({ origin }) => origin === only)
        : null;
    this.describe();
    this.surface.repaint();
  }

  describe() {
    const { stacks, side, zoomed, root } = this;
    /** @param {number} amount */
    const share = (amount) => `: ~${stacks.format(amount)}, ${percent(amount / root[side] || 0)}`;
    show(
      this.status,
      this.matching && `matches${share(stacks.timeUnder(this.matching, side))} · `,
      zoomed === root
        ? `~${stacks.format(root[side])} in all`
        : [h('a', { href: this.linkOf(zoomed) }, nameNode(stacks.frames[zoomed.frame].name)), share(zoomed[side])],
    );
  }

  layOut() {
    const { side, zoomed, surface } = this;
    const scale = zoomed[side] > 0 ? surface.width / zoomed[side] : 0;
    this.boxes = [this.root, ...zoomed.path].map((branch) => [{ branch, x: 0, width: surface.width }]);
    for (let row = this.boxes[zoomed.depth]; row.length;) {
      row = row.flatMap(({ branch, x }) =>
        branch.children
          .filter((child) => child[side] * scale >= NARROWEST)
          .map((child) => {
            const width = child[side] * scale;
            return { branch: child, x: (x += width) - width, width };
          }),
      );
      if (row.length) this.boxes.push(row);
    }
    this.laidOutFor = surface.width;
    surface.setContentHeight(this.boxes.length * ROW);
    if (this.fit) requestAnimationFrame(() => this.fitHeight());
  }

  /** If not all rows fit, it scrolls past the trunk that nearly all stacks share. */
  fitHeight() {
    const { element, width } = this.surface;
    const fork = this.boxes.findIndex((row) => row.every((box) => box.width < TRUNK * width));
    element.style.height = `${Math.min(this.boxes.length, this.fit) * ROW}px`;
    element.scrollTop = (fork - 3) * ROW;
  }

  /** @param {Branch} branch */
  colourOf(branch) {
    const frame = this.stacks.frames[branch.frame];
    // A box of a few samples changes by large factors from noise alone, so it stays pale.
    const noise = 0.01 * Math.max(this.root.now, this.root.before);
    if (this.compares)
      return diverging((1.5 * (branch.now - branch.before)) / (Math.max(branch.now, branch.before) + noise));
    const colour = this.colours.get(familyOf(frame)) ?? NEUTRAL;
    return frame.inlined ? mix(colour, '#ffffff', 0.55) : tint(colour, frame.name);
  }

  paint() {
    const { surface } = this;
    if (this.laidOutFor !== surface.width) this.layOut();
    const first = Math.floor(surface.scroll / ROW);
    for (const { branch, x, width } of this.boxes.slice(first, first + surface.height / ROW + 2).flat()) {
      const y = branch.depth * ROW - surface.scroll;
      const faded = this.matching ? !this.matching[branch.frame] : branch.depth < this.zoomed.depth;
      surface.context.globalAlpha = faded ? 0.25 : 1;
      surface.box(this.colourOf(branch), x, y, width > 3 ? width - 1 : width, ROW - 1);
      surface.context.globalAlpha = 1;
      surface.label(
        this.stacks.frames[branch.frame].name,
        x,
        y + ROW / 2 - 0.5,
        width,
        faded ? surface.theme.muted : undefined,
      );
    }
    const box = this.boxOf(this.current);
    if (box) surface.outline(box.x + 1, box.branch.depth * ROW - surface.scroll, Math.max(box.width - 3, 1), ROW - 1);
  }

  /** @param {Branch | null | undefined} branch */
  boxOf(branch) {
    return branch ? this.boxes[branch.depth]?.find((box) => box.branch === branch) : undefined;
  }

  /** @type {(branch: Branch) => import('./tooltip.js').Details} */
  details(branch) {
    const { name, module, language } = this.stacks.frames[branch.frame];
    const { format } = this.stacks;
    const { now, before } = branch;
    const own = branch.children.reduce((left, child) => left - child.now, now);
    const change = `${signed(now - before, format)}${before ? ` (${signed(now / before - 1, percent)})` : ' (new)'}`;
    return {
      title: name,
      facts: [
        ['module', module],
        ['language', language ?? ''],
        ['before', this.compares && `~${format(before)}`],
        [this.compares ? 'after' : 'total', `~${format(now)}, ${percent(now / this.root.now || 0)}`],
        ['change', this.compares && change],
        ['self', !setting('invert') && own > now * 1e-6 && `~${format(own)}, ${percent(own / this.root.now)}`],
      ],
    };
  }

  /** @param {Branch | null | undefined} branch */
  moveTo(branch) {
    const { surface } = this;
    if (!this.laidOutFor) this.layOut();
    const box = this.boxOf(branch);
    if (!box) return;
    this.current = box.branch;
    surface.reveal(box.branch.depth * ROW, (box.branch.depth + 1) * ROW);
    surface.tip(
      this.details(box.branch),
      box.x + Math.min(box.width / 2, 200),
      (box.branch.depth + 0.5) * ROW - surface.scroll,
    );
    surface.repaint();
  }

  listen() {
    const { surface } = this;
    /** @param {Branch} branch */
    const open = (branch) => {
      const link = this.linkOf(branch);
      if (link) follow(link);
    };
    /** @param {MouseEvent} event */
    const under = (event) => {
      const { x, y } = surface.pointOf(event);
      return this.boxes[Math.floor((y + surface.scroll) / ROW)]?.find((box) => box.x <= x && x < box.x + box.width)
        ?.branch;
    };
    surface.canvas.addEventListener('pointermove', (event) => {
      const [branch, { x, y }] = [under(event), surface.pointOf(event)];
      surface.canvas.style.cursor = branch ? 'pointer' : '';
      if (branch) surface.tip(this.details(branch), x, y);
      else hideTip();
    });
    surface.canvas.addEventListener('click', (event) => {
      const branch = under(event) ?? this.zoomed;
      if (branch === this.zoomed && under(event)) open(branch);
      else this.zoom(branch);
    });

    const current = () => this.current ?? this.zoomed;
    /** @param {number} step */
    const sideways = (step) => () => {
      const row = this.boxes[current().depth];
      this.moveTo(row[row.findIndex((box) => box.branch === current()) + step]?.branch);
    };
    onKeys(surface.element, {
      ArrowDown: () => this.moveTo(current().children.find((child) => this.boxOf(child))),
      ArrowUp: () => this.moveTo(current().parent),
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      Enter: () => this.zoom(current()),
      o: () => open(current()),
      Escape: () => this.zoom(this.root),
    });
  }
}
