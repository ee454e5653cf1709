// Flame graphs, by whatever the profile's stacks can weigh.
import { card, h } from '../lib/dom.js';
import { linkTo, refresh, setting } from '../lib/link.js';
import { scoped } from '../lib/selection.js';
import { noteOf, weighedStacks, WEIGHTS } from '../lib/weights.js';
import { switcher, toggle } from '../widgets/controls.js';
import { FlameGraph } from '../widgets/flame_graph.js';

const ROWS_IN_A_CARD = 16;

/** A low one, for other parts. @param {string} name of a weight */
export async function flameCard(name) {
  const weight = WEIGHTS.find((known) => known.name === name);
  const stacks = weight && (await weighedStacks(name, Boolean(setting('idle'))));
  if (!weight || !stacks?.total.now[0]) return false;
  const note = h(
    'span',
    {},
    `${noteOf(weight, stacks)}. `,
    h('a', { href: linkTo('flame', { of: weight.title }) }, 'Enlarge'),
  );
  return scoped(
    card('Through which calls', note, new FlameGraph(stacks, { fit: ROWS_IN_A_CARD }).element),
    stacks.blind,
  );
}

/** @type {import('../lib/part.js').Part} */
export const flame = {
  name: 'flame',
  title: 'Flame graph',
  fills: true,
  available: () => WEIGHTS.length > 0,
  async draw() {
    const { index, control } = switcher(
      'of',
      'Width',
      WEIGHTS.map(({ title }) => title),
    );
    const { name } = WEIGHTS[index];
    const stacks = await weighedStacks(name, Boolean(setting('idle')));
    const controls = [control, ['waiting', 'elapsed'].includes(name) && toggle('idle', 'Idle pools', refresh)];
    return [
      scoped(
        card('Flame graph', noteOf(WEIGHTS[index], stacks), new FlameGraph(stacks, { controls }).element),
        stacks.blind,
      ),
    ];
  },
};
