// Call stacks as trees of arrays: the program's, and those behind device work.
import { has, table } from './profile.js';
import { duration, printable } from './units.js';

/**
 * An inlined copy is a frame apart from its origin, which it is named after.
 * @typedef {{ name: string, module: string, language?: string, inlined?: 'native' | 'managed', origin: number }} Frame
 */

/** Node 0 is the root, and a parent comes before its children. */
export class Stacks {
  constructor() {
    /** @type {Frame[]} */
    this.frames = [{ name: 'all', module: '', origin: 0 }];
    /** Two profiles may name one program differently, so an earlier one's frames also match by name alone. */
    this.framesByName = /** @type {Map<string, number[]>} */ (new Map());
    this.parent = [0];
    this.frame = [0];
    this.depth = [0];
    this.firstChild = [0];
    this.nextSibling = [0];
    /** The weight of each node itself: now, and in the earlier profile. */
    this.self = { now: [0], before: [0] };
    /** The same, with all below it. */
    this.total = { now: [0], before: [0] };
    /** The node for each of the profile's stack ids. @type {Map<number, number>} */
    this.nodeOf = new Map();
    /** The same for the earlier profile's. @type {Map<number, number>} */
    this.earlierNodeOf = new Map();
    /** @type {Map<number, number>} */
    this.edges = new Map();
    this.format = duration;
    this.samples = 0;
    /** @type {import('./selection.js').Blindness} */
    this.blind = { tasks: true, time: true };
  }

  /** The same tree, for other weights. @param {(amount: number) => string} format */
  emptied(format) {
    const zeros = () => new Array(this.parent.length).fill(0);
    return Object.assign(new Stacks(), this, { format, self: { now: zeros(), before: zeros() }, total: {} });
  }

  /** Undefined if there is none. @type {(name: string, module: string, anyModule?: boolean) => number | undefined} */
  findFrame(name, module, anyModule = false) {
    const namesakes = this.framesByName.get(name) ?? [];
    return namesakes.find((frame) => this.frames[frame].module === module) ?? (anyModule ? namesakes[0] : undefined);
  }

  /** @type {(name: string, module: string, anyModule: boolean) => number} */
  frameFor(name, module, anyModule) {
    const found = this.findFrame(name, module, anyModule);
    if (found !== undefined) return found;
    this.framesByName.set(name, [...(this.framesByName.get(name) ?? []), this.frames.length]);
    return this.frames.push({ name, module, origin: this.frames.length }) - 1;
  }

  /** @type {(row: import('./table.js').Row, anyModule: boolean) => number} */
  frameOfRow({ name, module, language, inlined }, anyModule) {
    const origin = this.frameFor(printable(name), printable(module), anyModule);
    const frame = inlined ? this.frameFor(`${printable(name)} [inlined]`, printable(module), anyModule) : origin;
    this.frames[origin].language = language && printable(language);
    if (inlined) Object.assign(this.frames[frame], { language: this.frames[origin].language, inlined, origin });
    return frame;
  }

  /** The function that a node's frame is, or is a copy of. @param {number} node */
  functionAt(node) {
    return this.frames[this.frame[node]].origin;
  }

  /** @type {(parent: number, frame: number) => number} */
  child(parent, frame) {
    const edge = parent * 2 ** 26 + frame;
    const found = this.edges.get(edge);
    if (found !== undefined) return found;
    const node = this.parent.push(parent) - 1;
    this.frame.push(frame);
    this.depth.push(this.depth[parent] + 1);
    this.firstChild.push(0);
    this.nextSibling.push(this.firstChild[parent]);
    this.firstChild[parent] = node;
    this.self.now.push(0);
    this.self.before.push(0);
    this.edges.set(edge, node);
    return node;
  }

  /** 0 if there is none. @type {(parent: number, frame: number | undefined) => number} */
  findChild(parent, frame) {
    let child = this.firstChild[parent];
    while (child && this.frame[child] !== frame) child = this.nextSibling[child];
    return child;
  }

  addUp() {
    for (const side of /** @type {const} */ (['now', 'before'])) {
      const total = (this.total[side] = [...this.self[side]]);
      for (let node = total.length - 1; node > 0; node--) total[this.parent[node]] += total[node];
    }
    this.edges.clear();
    return this;
  }

  /** Innermost first. @param {number} node */
  path(node) {
    const frames = [];
    for (; node; node = this.parent[node]) frames.push(this.frames[this.frame[node]]);
    return frames;
  }

  /** Self and total weight by frame, as the view `functions` counts them. */
  byFunction() {
    const [self, total, open] = [0, 0, 0].map(() => new Float64Array(this.frames.length));
    const holders = new Int32Array(this.parent.length);
    for (const todo = [0]; todo.length;) {
      const node = todo.pop() ?? 0;
      if (node < 0) {
        open[this.functionAt(~node)]--;
        continue;
      }
      const own = this.functionAt(node);
      holders[node] = this.frames[this.frame[node]].inlined === 'native' ? holders[this.parent[node]] : own;
      self[holders[node]] += this.self.now[node];
      if (node && !open[own]++) total[own] += this.total.now[node];
      todo.push(~node);
      for (let child = this.firstChild[node]; child; child = this.nextSibling[child])
        if (this.total.now[child]) todo.push(child);
    }
    return { self, total };
  }

  /**
   * The time of the stacks that have a chosen frame anywhere.
   * @type {(chosen: boolean[], side: 'now' | 'before') => number}
   */
  timeUnder(chosen, side) {
    const inside = new Uint8Array(this.parent.length);
    let sum = 0;
    for (let node = 1; node < inside.length; node++) {
      inside[node] = Number(inside[this.parent[node]] || chosen[this.frame[node]]);
      if (inside[node]) sum += this.self[side][node];
    }
    return sum;
  }

  /** Whether the call that leads to a node is also further out in its stack. @param {number} node */
  recurs(node) {
    const { parent } = this;
    const [callee, caller] = [this.functionAt(node), this.functionAt(parent[node])];
    for (let outer = parent[node]; outer; outer = parent[outer])
      if (this.functionAt(outer) === callee && this.functionAt(parent[outer]) === caller) return true;
    return false;
  }

  /** Time by caller and by callee of a frame. A call that recurs in one stack counts once. @param {number} wanted */
  neighbours(wanted) {
    const [callers, callees] = [new Map(), new Map()];
    for (let node = 1; node < this.parent.length; node++) {
      const [callee, caller, seconds] = [
        this.functionAt(node),
        this.functionAt(this.parent[node]),
        this.total.now[node],
      ];
      if ((callee !== wanted && caller !== wanted) || !caller || !seconds || this.recurs(node)) continue;
      if (callee === wanted) callers.set(caller, (callers.get(caller) ?? 0) + seconds);
      if (caller === wanted) callees.set(callee, (callees.get(callee) ?? 0) + seconds);
    }
    /** @param {Map<number, number>} times */
    const ranked = (times) =>
      [...times].map(([frame, seconds]) => ({ ...this.frames[frame], seconds })).sort((a, b) => b.seconds - a.seconds);
    return { callers: ranked(callers), callees: ranked(callees) };
  }
}

/**
 * Adds a table of id, parent and function.
 * @type {(stacks: Stacks, piece: string, side: 'now' | 'before') => Promise<Map<number, number>>}
 */
async function addTree(stacks, piece, side) {
  const prefix = side === 'before' ? 'before/' : '';
  const [functions, tree] = await Promise.all([table(`${prefix}page_functions`), table(prefix + piece)]);
  const frameOf = new Map(functions.rows().map((row) => [row.function, stacks.frameOfRow(row, side === 'before')]));
  const unknown = stacks.frameFor('[unknown]', '', true);
  const [ids, parents, frames] = ['id', 'parent', 'function'].map((column) => tree.values(column));
  const nodeOf = new Map();
  for (let row = 0; row < tree.length; row++)
    nodeOf.set(ids[row], stacks.child(nodeOf.get(parents[row]) ?? 0, frameOf.get(frames[row]) ?? unknown));
  return nodeOf;
}

async function loadTree() {
  const stacks = new Stacks();
  stacks.nodeOf = await addTree(stacks, 'page_stacks', 'now');
  stacks.earlierNodeOf = await addTree(stacks, 'page_stacks', 'before');
  return stacks.addUp();
}

/** Each host stack ends in the kernels and transfers that it asked for. */
async function loadLaunching() {
  const stacks = new Stacks();
  for (const side of /** @type {const} */ (['now', 'before'])) {
    if (!has(side === 'now' ? 'page_frames' : 'before/page_frames')) continue;
    const nodeOf = await addTree(stacks, 'page_frames', side);
    if (side === 'now') stacks.nodeOf = nodeOf;
    for (const { frame, name, device_s: seconds } of (
      await table(side === 'now' ? 'page_launches' : 'before/page_launches')
    ).rows()) {
      const node = stacks.child(nodeOf.get(frame) ?? 0, stacks.frameFor(printable(name), '[device]', false));
      if (seconds > 0) stacks.self[side][node] += seconds;
    }
  }
  return stacks.addUp();
}

/** @type {<T>(make: () => T) => () => T} */
export function once(make) {
  /** @type {ReturnType<typeof make> | undefined} */
  let made;
  return () => (made ??= make());
}

/** Without weights: weights.js gives it those. */
export const stackTree = once(loadTree);
export const launchingStacks = once(loadLaunching);
