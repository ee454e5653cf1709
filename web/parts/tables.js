// Every view that has rows, as `tare report` gives it.
import { card, h } from '../lib/dom.js';
import { descriptionOf, namesUnder } from '../lib/profile.js';
import { selectedFunctions } from '../lib/selected_functions.js';
import { selectedView } from '../lib/selected_view.js';
import { selectedWaits } from '../lib/selected_waits.js';
import { scoped } from '../lib/selection.js';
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
    const { index, control } = switcher('view', 'Views', names);
    const name = names[index];
    const rows = await (name === 'functions'
      ? selectedFunctions()
      : name === 'waits'
        ? selectedWaits(true)
        : selectedView(name));
    return [
      h(
        'div',
        { class: 'listed' },
        control,
        scoped(card(name, descriptionOf(`view/${name}`), new Grid(rows, { name }).element), rows.blind),
      ),
    ];
  },
};
