// Resident size and the heap: over time, and by who holds it.
import { nthColour } from '../lib/colours.js';
import { card, columns } from '../lib/dom.js';
import { viewCard } from '../lib/part.js';
import { functionLink } from '../lib/places.js';
import { hasView, view } from '../lib/profile.js';
import { scoped, selectedView, selection } from '../lib/selection.js';
import { groupBy, tableOf } from '../lib/table.js';
import { size } from '../lib/units.js';
import { hasWeight, weighedStacks } from '../lib/weights.js';
import { topBars } from '../widgets/bars.js';
import { timePlot } from '../widgets/plot.js';
import { flameCard } from './flame.js';

const TOP = 8;
const MOST_PLOTS = 4;
const TITLES = { peak: 'Who holds the peak', unfreed: 'Who never frees', allocated: 'Who allocates most' };

/** The largest processes. */
async function seriesCards() {
  const series = await selectedView('memory-series');
  /** @param {import('../lib/table.js').Row[]} steps */
  const peakOf = (steps) => steps.reduce((most, step) => Math.max(most, step.resident_bytes), 0);
  const owners = [...groupBy(series.rows(), ({ pid, rank }) => (rank === null ? `pid ${pid}` : `rank ${rank}`))];
  return owners
    .sort(([, a], [, b]) => peakOf(b) - peakOf(a))
    .slice(0, MOST_PLOTS)
    .map(([owner, steps]) => {
      const curves = Object.entries({ resident_bytes: 'resident', heap_bytes: 'heap' }).map(([column, name]) => ({
        name,
        steps: steps.map((step) => ({ start: step.start_s, end: step.end_s, value: step[column] })),
      }));
      const note = !series.has('heap_bytes') && 'tare record --heap says who holds it';
      return scoped(
        card(`Memory over time${owners.length > 1 ? `: ${owner}` : ''}`, note, timePlot('Bytes', curves, size)),
        series.blind,
      );
    });
}

/** For some processes, each stack counts for the innermost function that the view `heap` knows. @param {string} weight */
async function holders(weight) {
  const whole = await view('heap');
  if (!selection().byTask) return Object.assign(whole.subset(whole.indices()), { blind: { time: true } });
  const stacks = await weighedStacks(weight);
  const known = new Set(
    whole.indices().map((row) => stacks.findFrame(whole.text(row, 'name'), whole.text(row, 'module'))),
  );
  const [holder, bytes] = [new Int32Array(stacks.parent.length), new Map()];
  for (let node = 1; node < holder.length; node++) {
    holder[node] = known.has(stacks.functionAt(node)) ? stacks.functionAt(node) : holder[stacks.parent[node]];
    if (stacks.self.now[node]) bytes.set(holder[node], (bytes.get(holder[node]) ?? 0) + stacks.self.now[node]);
  }
  const rows = [...bytes].map(([frame, held]) => ({
    ...stacks.frames[frame],
    [`${weight}_bytes`]: Math.round(held),
    [`${weight}_bytes_exact`]: 0,
  }));
  return Object.assign(tableOf(rows), { blind: stacks.blind });
}

/** @type {(entry: [string, string], i: number) => Promise<HTMLElement | false>} */
async function holdersCard([weight, title], i) {
  const rows = hasWeight(weight) && (await holders(weight));
  if (!rows || !rows.sum(`${weight}_bytes`)) return false;
  const drawn = topBars(rows, `${weight}_bytes`, TOP, ({ name, module }) => ({
    label: name,
    link: functionLink(name, module),
    colour: nthColour(i),
  }));
  return scoped(card(title, false, drawn), rows.blind);
}

/** @type {import('../lib/part.js').Part} */
export const memory = {
  name: 'memory',
  title: 'Memory',
  available: () => hasView('memory-series', 'heap'),
  async draw() {
    const [series, [peak, ...others], ...rest] = await Promise.all([
      seriesCards(),
      Promise.all(Object.entries(TITLES).map(holdersCard)),
      flameCard('peak'),
      viewCard('heap-lines', 'By line', { bars: 'peak_bytes' }),
      viewCard('heap', 'By function', { bars: 'peak_bytes' }),
      viewCard('memory', 'By process', { bars: 'peak_rss_bytes' }),
      hasView('ranks') && viewCard('memory-by-host', 'By host'),
    ]);
    return [columns(...series, peak), columns(...others), ...rest];
  },
};
