// Source lines shaded by sampled time.
import { card } from '../lib/dom.js';
import { hasView, view } from '../lib/profile.js';
import { duration } from '../lib/units.js';
import { cost, sourceViewer } from '../widgets/source.js';

/** @type {import('../lib/part.js').Part} */
export const lines = {
  name: 'source',
  title: 'Source',
  fills: true,
  available: () => hasView('lines'),
  async draw() {
    const time = { ...cost('CPU time', 'self_s'), format: (/** @type {number} */ seconds) => `~${duration(seconds)}` };
    const viewer = await sourceViewer((await view('lines')).rows(), [time], 'tare record --source stores it.');
    return [card('Source', 'Sampled CPU time by line; shares are of all the time that has a line', viewer)];
  },
};
