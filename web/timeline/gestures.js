// Moves the timeline by pointer, wheel and keyboard.
import { clamp, onKeys } from '../lib/dom.js';
import { go, remember } from '../lib/link.js';
import { spellRange } from '../lib/selection.js';
import { hideTip } from '../widgets/tooltip.js';
import { spellFolds } from './address.js';
import { RULER } from './board.js';

/** @typedef {import('./board.js').Board} Board */

const DRAG_PIXELS = 4;
export const ZOOM_STEP = 1.6;

/** Narrows every part to a range, and shows it with some of its surroundings. @type {(from: number, to: number) => void} */
export function selectRange(from, to) {
  const margin = (to - from) / 10;
  go({
    range: spellRange(from, to),
    from: Number((from - margin).toFixed(9)),
    to: Number((to + margin).toFixed(9)),
    at: null,
  });
}

/** @type {(board: Board, track: import('./track.js').Track | undefined) => void} */
function fold(board, track) {
  if (track?.open === undefined) return;
  track.open = !track.open;
  board.selected = null;
  remember({ folds: spellFolds(board.groups), at: null });
  board.layOut();
}

/**
 * A drag on the ruler, or with Shift, selects a range; any other pans.
 * @type {(board: Board, moved: () => void) => void}
 */
function followPointer(board, moved) {
  const { surface, viewport } = board;
  const { canvas } = surface;
  /** @type {{ x: number, y: number, marks: boolean, began: boolean } | null} */
  let drag = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const { x, y } = surface.pointOf(event);
    drag = { x, y, marks: y < RULER || event.shiftKey, began: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const { x, y } = surface.pointOf(event);
    if (!drag) {
      const hit = board.pick(x, y);
      if (hit) surface.tip(hit.track.details(hit), x, y);
      else hideTip();
      return;
    }
    if (!(drag.began ||= Math.hypot(x - drag.x, y - drag.y) > DRAG_PIXELS)) return;
    if (drag.marks) {
      board.range = [viewport.time(Math.min(x, drag.x)), viewport.time(Math.max(x, drag.x))];
    } else {
      viewport.pan(drag.x - x);
      surface.element.scrollTop += drag.y - y;
      [drag.x, drag.y] = [x, y];
    }
    moved();
  };
  canvas.onpointerup = (event) => {
    const { x, y } = surface.pointOf(event);
    if (board.range) return selectRange(...board.range);
    if (drag && !drag.began && (x < viewport.left || !board.trackAt(y)?.lanes.length)) fold(board, board.trackAt(y));
    else if (drag && !drag.began) board.selected = board.pick(x, y);
    drag = board.range = null;
    moved();
  };
  canvas.onpointercancel = () => (drag = board.range = null);
  canvas.ondblclick = () => zoomToSelected(board, moved);
}

/** @type {(board: Board, moved: () => void) => void} */
function zoomToSelected({ selected, viewport }, moved) {
  if (!selected) return;
  const margin = (selected.end - selected.start) / 4;
  viewport.show(selected.start - margin, selected.end + margin);
  moved();
}

/**
 * The wheel scrolls where there is more to see, and otherwise, or with Ctrl, zooms.
 * @type {(board: Board, moved: () => void) => void}
 */
function followWheel({ surface, viewport }, moved) {
  surface.element.addEventListener(
    'wheel',
    (event) => {
      const { x, y } = surface.pointOf(event);
      const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const scrolls = surface.element.scrollHeight > surface.height && y >= RULER;
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
        viewport.pan(scale * (event.deltaX || event.deltaY));
      else if (event.ctrlKey || event.metaKey || !scrolls)
        viewport.zoom(
          Math.exp(clamp((scale * event.deltaY) / 150, -0.5, 0.5)),
          viewport.time(Math.max(x, viewport.left)),
        );
      else return;
      event.preventDefault();
      moved();
    },
    { passive: false },
  );
}

/** @type {(board: Board, moved: () => void) => void} */
function followKeys(board, moved) {
  const { surface, viewport } = board;
  /** @param {number} step */
  const choose = (step) => () => {
    const track =
      board.tracks[clamp(board.tracks.findIndex((other) => other === board.cursor) + step, 0, board.tracks.length - 1)];
    [board.cursor, board.selected] = [track, null];
    surface.reveal(track.top - RULER, track.top + track.height);
    surface.tip({ title: track.name, facts: [['', track.note]] }, viewport.left, track.top - surface.scroll);
    surface.repaint();
  };
  /** @param {import('./track.js').Hit | undefined} hit */
  const select = (hit) => {
    if (!hit || Number.isNaN(hit.track.top)) return;
    [board.selected, board.cursor] = [hit, hit.track];
    if (hit.end < viewport.from || hit.start > viewport.to)
      viewport.show(hit.start - viewport.span / 2, hit.start + viewport.span / 2);
    surface.reveal(hit.track.top + hit.y - RULER, hit.track.top + hit.y + hit.height);
    moved();
    surface.tip(hit.track.details(hit), viewport.x(hit.start), hit.track.top + hit.y + hit.height / 2 - surface.scroll);
  };
  /** @param {boolean} forwards */
  const step = (forwards) => () => {
    const { selected } = board;
    if (!selected) select(board.cursor?.neighbour(forwards ? viewport.from - 1e-12 : viewport.to, forwards));
    else
      select(
        selected.track.neighbour(
          forwards
            ? (selected.lane.starts[selected.lane.after(selected.end - 1e-12)] ?? selected.start)
            : selected.start,
          forwards,
        ),
      );
  };
  /** @type {(move: () => void) => () => void} */
  const moving = (move) => () => {
    move();
    moved();
  };
  const [left, right] = [-1, 1].map((sign) => moving(() => viewport.pan((sign * viewport.width) / 8)));
  const [closer, further] = [1 / ZOOM_STEP, ZOOM_STEP].map((factor) => moving(() => viewport.zoom(factor)));
  onKeys(surface.element, {
    ArrowLeft: left,
    a: left,
    ArrowRight: right,
    d: right,
    '+': closer,
    '=': closer,
    w: closer,
    '-': further,
    s: further,
    Escape: moving(() => viewport.show(viewport.first, viewport.last)),
    ArrowUp: choose(-1),
    ArrowDown: choose(1),
    n: step(true),
    p: step(false),
    l: () => select(board.selected ? board.events.otherEnd(board.selected) : undefined),
    r: () => selectRange(viewport.from, viewport.to),
    f: () => zoomToSelected(board, moved),
    Enter: moving(() => fold(board, board.cursor)),
  });
}

/** `moved` is called after each change of the view. @type {(board: Board, moved: () => void) => void} */
export function followGestures(board, moved) {
  followPointer(board, moved);
  followWheel(board, moved);
  followKeys(board, moved);
}
