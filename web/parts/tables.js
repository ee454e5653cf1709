// Every view that has rows, as `tare report` gives it.
import { card, h } from '../lib/dom.js';
import { descriptionOf, namesUnder, view } from '../lib/profile.js';
import { switcher } from '../widgets/controls.js';
import { Grid } from '../widgets/grid.js';

/** @type {import('../lib/part.js').Part} */
export const tables = {
  name: 'tables',
  title: 'Tables',
  fills: true,
  available: () => true,
  async draw() {
    const names = [...new Set(['summary', ...namesUnder('view/').sort()])];
    const { index, control } = switcher('tables', 'view', 'Views', names);
    const name = names[index];
    return [
      h(
        'div',
        { class: 'listed' },
        control,
        card(name, descriptionOf(`view/${name}`), new Grid(await view(name), { name }).element),
      ),
    ];
  },
};
