// The profile's threads and processes. Times are on the axis that all runs share.
import { table } from './profile.js';
import { groupBy } from './table.js';
import { printable } from './units.js';

/**
 * @typedef {object} Thread
 * @property {number} thread its row in the profile
 * @property {number} process likewise
 * @property {number} run likewise
 * @property {number} caller the first process of its rank to call MPI, or else its own
 * @property {string} program
 * @property {number | null} rank
 * @property {number | null} pid
 * @property {number | null} tid
 * @property {string} name
 * @property {string} command
 * @property {number} origin_s of its run
 * @property {number} start_s
 * @property {number} end_s
 * @property {number | null} cpu_s
 * @property {number} processes how many its process's row stands for
 * @property {number} process_start_s
 * @property {number} process_end_s
 * @property {number | null} process_cpu_s
 * @property {number} sampled_from_s of its run; `cpu_s` counts from then, and `process_cpu_s` from the start
 */

/** The base name of its first word. A server may have renamed itself `name: role`. @param {string} command */
const programOf = (command) => (/^'[^']*|^\S*/.exec(command)?.[0] ?? '').replace(/^.*\/|^'|:$/g, '') || 'process';

export const threads = (await table('timeline_threads')).rows().map((row) => {
  const [name, command] = [printable(row.name), printable(row.command)];
  return /** @type {Thread} */ ({ ...row, name, command, program: programOf(command) });
});

/** Each process's threads. */
export const processes = groupBy(threads, ({ process }) => process);

/** @param {Thread} thread */
export const processName = ({ program, rank, pid, processes: count }) =>
  `${rank === null ? '' : `rank ${rank}: `}${pid === null ? `${count} × ${program}` : `${program} ${pid}`}`;

/** @param {'pid' | 'tid'} id */
const indexBy = (id) => ({
  alone: groupBy(threads, (thread) => thread[id]),
  withRank: groupBy(threads, (thread) => `${thread[id]} ${thread.rank}`),
});
const byId = { pid: indexBy('pid'), tid: indexBy('tid') };

/** Those that a row of a view can mean by its id. @type {(row: import('./table.js').Row, id: 'pid' | 'tid') => Thread[]} */
export function threadsNamedBy(row, id) {
  if (row[id] === null) return [];
  return (
    (Number.isInteger(row.rank) ? byId[id].withRank.get(`${row[id]} ${row.rank}`) : byId[id].alone.get(row[id])) ?? []
  );
}
