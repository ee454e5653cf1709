// The timeline's folds and its chosen event, as the settings `folds` and `at`.
import { setting } from '../lib/link.js';

/** @typedef {import('./track.js').Track} Track */

/** Whether each track was open before the reader touched it. @type {WeakMap<Track, boolean>} */
const atFirst = new WeakMap();

/** @param {Track[]} groups */
const allTracks = (groups) => groups.flatMap((group) => [group, ...group.members]);

/** @param {Track[]} groups */
export function readFolds(groups) {
  const turned = new Set(setting('folds').split('.'));
  for (const track of allTracks(groups).filter(({ open }) => open !== undefined)) {
    if (!atFirst.has(track)) atFirst.set(track, Boolean(track.open));
    track.open = atFirst.get(track) !== turned.has(track.id);
  }
}

/** The tracks that are not as at first. @param {Track[]} groups */
export const spellFolds = (groups) =>
  allTracks(groups)
    .filter((track) => track.open !== atFirst.get(track))
    .map(({ id }) => id)
    .join('.');

/** Its track, its lane, its place in that, and its height. @param {import('./track.js').Hit | null} hit */
export const spellChosen = (hit) =>
  hit && [hit.track.id, hit.track.lanes.indexOf(hit.lane), hit.index, hit.y].join('.');

/** @param {Track[]} tracks those in sight */
export function readChosen(tracks) {
  const [id, ...numbers] = setting('at').split('.');
  const [track, [lane, index, y]] = [tracks.find((candidate) => candidate.id === id), numbers.map(Number)];
  return track?.lanes[lane]?.starts[index] === undefined ? null : track.hit(track.lanes[lane], index, y);
}
