// The boxes of a flame graph. Each finds its children when asked, so a graph costs only what is wide enough to see,
// and an inverted one, which can have millions of boxes, is never built whole.

/** @typedef {import('./stacks.js').Stacks} Stacks */

export class Branch {
  /**
   * @param {Branch | null} parent
   * @param {number} frame
   * @param {(branch: Branch) => Branch[]} findChildren
   */
  constructor(parent, frame, findChildren) {
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.now = this.before = 0;
    /** The nodes that it stands for; if inverted, in pairs with the node that each stack ends in. @type {number[]} */
    this.nodes = [];
    this.findChildren = findChildren;
    /** @type {Branch[] | undefined} */
    this.found = undefined;
  }

  /** Widest first. @returns {Branch[]} */
  get children() {
    return (this.found ??= this.findChildren(this).sort(
      (a, b) => b.now - a.now || b.before - a.before || a.frame - b.frame,
    ));
  }

  /** From the root's child down to this. */
  get path() {
    /** @type {Branch[]} */
    const path = [];
    for (let branch = /** @type {Branch} */ (this); branch.parent; branch = branch.parent) path.push(branch);
    return path.reverse();
  }
}

/** @type {(stacks: Stacks, node: number, parent: Branch | null) => Branch} */
function outermostFirst(stacks, node, parent) {
  /** @type {Branch} */
  const branch = new Branch(parent, stacks.frame[node], () => {
    const children = [];
    for (let child = stacks.firstChild[node]; child; child = stacks.nextSibling[child])
      children.push(outermostFirst(stacks, child, branch));
    return children;
  });
  [branch.now, branch.before] = [stacks.total.now[node], stacks.total.before[node]];
  return branch;
}

/** @param {Stacks} stacks */
function innermostFirst(stacks) {
  /** @type {(branch: Branch) => Branch[]} */
  const callers = (branch) => {
    /** @type {Map<number, Branch>} */
    const byFrame = new Map();
    for (let i = 0; i < branch.nodes.length; i += 2) {
      const leaf = branch.nodes[i + 1];
      const node = branch.parent ? stacks.parent[branch.nodes[i]] : leaf;
      if (!node) continue;
      const caller = byFrame.get(stacks.frame[node]) ?? new Branch(branch, stacks.frame[node], callers);
      byFrame.set(caller.frame, caller);
      caller.nodes.push(node, leaf);
      caller.now += stacks.self.now[leaf];
      caller.before += stacks.self.before[leaf];
    }
    return [...byFrame.values()];
  };
  const root = new Branch(null, 0, callers);
  [root.now, root.before] = [stacks.total.now[0], stacks.total.before[0]];
  for (let node = 1; node < stacks.parent.length; node++)
    if (stacks.self.now[node] || stacks.self.before[node]) root.nodes.push(node, node);
  return root;
}

/** @type {(stacks: Stacks, inverted: boolean) => Branch} */
export const rootBranch = (stacks, inverted) => (inverted ? innermostFirst(stacks) : outermostFirst(stacks, 0, null));
