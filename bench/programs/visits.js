// visits.js LOG PASSES: sums a web server's log by visitor and page, and prints the size of the reports.
const LINE = /^(\S+) \d+ "GET (\S+)" (\d+) (\d+)/;

function report(text) {
  const visitors = new Map();
  for (const line of text.split('\n')) {
    const match = LINE.exec(line);
    if (!match || match[3] === '404') continue;
    const pages = visitors.get(match[1]) ?? new Map();
    visitors.set(match[1], pages.set(match[2], (pages.get(match[2]) ?? 0) + Number(match[4])));
  }
  const favourites = (pages) => [...pages].sort((a, b) => b[1] - a[1]).slice(0, 3);
  return JSON.stringify([...visitors.keys()].sort().map((visitor) => [visitor, favourites(visitors.get(visitor))]));
}

import('node:fs').then(({ readFileSync }) => {
  let size = 0;
  for (let passes = Number(process.argv[3]); passes > 0; passes--) {
    size += report(readFileSync(process.argv[2], 'utf8')).length;
  }
  console.log(size);
});
