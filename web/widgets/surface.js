// A sharp canvas the size of its frame, painted at most once a screen refresh.
import { INK, theme } from '../lib/colours.js';
import { h } from '../lib/dom.js';
import { scopeAndOwn } from '../lib/names.js';
import { showTip, hideTip } from './tooltip.js';

const FONT_SIZE = 12;
const PADDING = 4;

/** @type {Map<string, string[]>} */
const shorterForms = new Map();

/** The canvas stays put inside a scrolling frame, so content of any height costs only what is in sight. */
export class Surface {
  /**
   * @param {string} label
   * @param {() => void} paint
   */
  constructor(label, paint) {
    this.canvas = h('canvas');
    this.content = h('div', {}, this.canvas);
    this.element = h('div', { class: 'surface', tabindex: 0, role: 'application', 'aria-label': label }, this.content);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.theme = theme();
    this.width = this.height = 0;
    this.ratio = 1;
    this.paint = paint;
    this.scheduled = false;
    this.element.addEventListener('scroll', () => this.repaint());
    this.element.addEventListener('themechange', () => this.resize());
    this.element.onpointerleave = this.element.onblur = hideTip;
    new ResizeObserver(() => this.resize()).observe(this.element);
  }

  resize() {
    const { canvas, context, element } = this;
    [this.width, this.height, this.theme] = [element.clientWidth, element.clientHeight, theme()];
    [canvas.width, canvas.height] = [
      Math.round(this.width * devicePixelRatio),
      Math.round(this.height * devicePixelRatio),
    ];
    [canvas.style.width, canvas.style.height] = [`${this.width}px`, `${this.height}px`];
    this.ratio = devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = 'middle';
    context.textRendering = 'optimizeSpeed'; // No ligatures.
    this.setFont();
    this.paintNow();
  }

  setFont(weight = 400) {
    this.context.font = `${weight} ${FONT_SIZE}px ${this.theme.font}`;
  }

  /** @param {number} height */
  setContentHeight(height) {
    this.content.style.height = `${height}px`;
  }

  get scroll() {
    return this.element.scrollTop;
  }

  /** Scrolls no further than it takes to show a band of the content. @type {(top: number, bottom: number) => void} */
  reveal(top, bottom) {
    this.element.scrollTop = Math.min(top, Math.max(this.scroll, bottom - this.height));
  }

  repaint() {
    if (this.scheduled) return;
    this.scheduled = true;
    requestAnimationFrame(() => {
      this.scheduled = false;
      this.paintNow();
    });
  }

  paintNow() {
    if (!this.width) return;
    this.box(this.theme.card, 0, 0, this.width, this.height);
    this.paint();
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  /** @type {(details: import('./tooltip.js').Details, x: number, y: number) => void} */
  tip(details, x, y) {
    const box = this.canvas.getBoundingClientRect();
    showTip(details, box.left + x, box.top + y);
  }

  /** @type {(colour: string, x: number, y: number, width: number, height: number) => void} */
  box(colour, x, y, width, height) {
    this.context.fillStyle = colour;
    // Edges on whole pixels are sharper, and much cheaper without a GPU.
    const { ratio } = this;
    const left = Math.round(x * ratio);
    this.context.fillRect(left / ratio, y, Math.max(Math.round((x + width) * ratio) - left, 1) / ratio, height);
  }

  /** For what is not known. @type {(x: number, y: number, width: number, height: number) => void} */
  hatch(x, y, width, height) {
    const { context } = this;
    [context.strokeStyle, context.lineWidth] = [this.theme.line, height];
    context.setLineDash([2, 2]);
    context.beginPath();
    context.moveTo(Math.round(x), y + height / 2);
    context.lineTo(x + width, y + height / 2);
    context.stroke();
    context.setLineDash([]);
  }

  /** @type {(x: number, y: number, width: number, height: number) => void} */
  outline(x, y, width, height) {
    this.context.strokeStyle = this.theme.text;
    this.context.lineWidth = 2;
    this.context.strokeRect(x, y, width, height);
  }

  /**
   * Writes as much of a text as fits.
   * @type {(text: string, x: number, middle: number, room: number, colour?: string) => void}
   */
  label(text, x, middle, room, colour = INK) {
    const available = room - 2 * PADDING;
    if (available < Math.min(text.length, 2.5) * FONT_SIZE) return;
    const { context } = this;
    /** @param {string} form */
    const fits = (form) => form.length < available / 4 && context.measureText(form).width <= available;
    if (!fits(text)) {
      if (!shorterForms.has(text)) {
        const [scope, own] = scopeAndOwn(text);
        shorterForms.set(text, [scope + own, scope ? `…${own}` : own]);
      }
      const forms = shorterForms.get(text) ?? [];
      text = forms.find(fits) ?? forms[1];
    }
    let length = Math.min(text.length, Math.ceil(available / 4));
    const cut = () => (length < text.length ? `${text.slice(0, length)}…` : text);
    for (let width; length > 0 && (width = context.measureText(cut()).width) > available;)
      length = Math.min(length - 1, Math.floor((length * available) / width));
    context.fillStyle = colour;
    if (length > 0) context.fillText(cut(), x + PADDING, middle + 0.5);
  }
}
