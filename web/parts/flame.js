// The flame graph, of CPU time or of the device time that host stacks asked for.
import { card } from '../lib/dom.js';
import { has } from '../lib/profile.js';
import { launchingStacks, sampledStacks } from '../lib/stacks.js';
import { switcher } from '../widgets/controls.js';
import { FlameGraph } from '../widgets/flame_graph.js';

const MEASURES = [
  {
    name: 'CPU time',
    piece: 'page_stacks',
    load: sampledStacks,
    note: 'Sampled CPU time; callers above their callees',
  },
  {
    name: 'Device time',
    piece: 'page_launches',
    load: launchingStacks,
    note: 'Device time, under the host stacks that asked for it',
  },
].filter(({ piece }) => has(piece));

/** @type {import('../lib/part.js').Part} */
export const flame = {
  name: 'flame',
  title: 'Flame graph',
  fills: true,
  available: () => MEASURES.length > 0,
  async draw() {
    const { index, control } = switcher(
      'flame',
      'of',
      'Width',
      MEASURES.map(({ name }) => name),
    );
    return [
      card(
        'Flame graph',
        MEASURES[index].note,
        new FlameGraph(await MEASURES[index].load(), { controls: [control] }).element,
      ),
    ];
  },
};
