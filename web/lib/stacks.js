// Call stacks as trees of arrays: the sampled ones, and those behind device work.
import { has, table } from './profile.js';
import { printable } from './units.js';

/** @typedef {{ name: string, module: string }} Frame */

/** Node 0 is the root, and a parent comes before its children. */
export class Stacks {
  constructor() {
    /** @type {Frame[]} */
    this.frames = [{ name: 'all', module: '' }];
    /** Two profiles may name one program differently, so an earlier one's frames also match by name alone. */
    this.framesByName = /** @type {Map<string, number[]>} */ (new Map());
    this.parent = [0];
    this.frame = [0];
    this.depth = [0];
    this.firstChild = [0];
    this.nextSibling = [0];
    /** Seconds in each node itself: now, and in the earlier profile. */
    this.self = { now: [0], before: [0] };
    /** The same, with all below it. */
    this.total = { now: [0], before: [0] };
    /** The node for each of the profile's stack ids. @type {Map<number, number>} */
    this.nodeOf = new Map();
    /** @type {Map<number, number>} */
    this.edges = new Map();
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
    return this.frames.push({ name, module }) - 1;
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

  addUp() {
    for (const side of /** @type {const} */ (['now', 'before'])) {
      const total = (this.total[side] = [...this.self[side]]);
      for (let node = total.length - 1; node > 0; node--) total[this.parent[node]] += total[node];
    }
    this.edges.clear();
    return this;
  }

  /** Innermost first. @param {number} node */
  names(node) {
    const names = [];
    for (; node; node = this.parent[node]) names.push(this.frames[this.frame[node]].name);
    return names;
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
    const { frame, parent } = this;
    for (let outer = parent[node]; outer; outer = parent[outer])
      if (frame[outer] === frame[node] && frame[parent[outer]] === frame[parent[node]]) return true;
    return false;
  }

  /** Time by caller and by callee of a frame. A call that recurs in one stack counts once. @param {number} wanted */
  neighbours(wanted) {
    const [callers, callees] = [new Map(), new Map()];
    for (let node = 1; node < this.parent.length; node++) {
      const [callee, caller, seconds] = [this.frame[node], this.frame[this.parent[node]], this.total.now[node]];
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
 * Adds a table of id, parent, function and perhaps self_s.
 * @type {(stacks: Stacks, piece: string, side: 'now' | 'before') => Promise<Map<number, number>>}
 */
async function addTree(stacks, piece, side) {
  const prefix = side === 'before' ? 'before/' : '';
  const [functions, tree] = await Promise.all([table(`${prefix}page_functions`), table(prefix + piece)]);
  const [names, modules] = [functions.values('name'), functions.values('module')];
  const frameOf = new Map(
    functions
      .values('function')
      .map((id, row) => [id, stacks.frameFor(printable(names[row]), printable(modules[row]), side === 'before')]),
  );
  const unknown = stacks.frameFor('[unknown]', '', true);
  const [ids, parents, frames, seconds] = ['id', 'parent', 'function', 'self_s'].map((column) => tree.values(column));
  const nodeOf = new Map();
  for (let row = 0; row < tree.length; row++) {
    const node = stacks.child(nodeOf.get(parents[row]) ?? 0, frameOf.get(frames[row]) ?? unknown);
    nodeOf.set(ids[row], node);
    if (seconds[row] > 0) stacks.self[side][node] += seconds[row];
  }
  return nodeOf;
}

async function loadSampled() {
  const stacks = new Stacks();
  stacks.nodeOf = await addTree(stacks, 'page_stacks', 'now');
  await addTree(stacks, 'page_stacks', 'before');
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
function once(make) {
  /** @type {ReturnType<typeof make> | undefined} */
  let made;
  return () => (made ??= make());
}

export const sampledStacks = once(loadSampled);
export const launchingStacks = once(loadLaunching);
