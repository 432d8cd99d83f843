// The rules by which a batch's lanes are shared among its crews. Pure: the store keeps the state and holds the lock.
import type { Roster } from '../engine/services.js';
import { claimable, countsOf, halt, type Lane, type BatchProgress } from './lane-rules.js';

export interface Muster extends Roster {
  /** The crews to wake: each has a new lane or is no longer needed, and would not find that out by itself. */
  toWake: number[];
}

export function lanesOf({ lanes }: BatchProgress, crew: number): number[] {
  return Object.keys(lanes)
    .map(Number)
    .filter((lane) => lanes[lane]?.crew === crew);
}

function vacancies(progress: BatchProgress): number {
  const wanted = Math.min(progress.concurrency, countsOf(progress).running + claimable(progress));
  return wanted - Object.keys(progress.lanes).length;
}

function fill(progress: BatchProgress, crew: number, from?: number, size = progress.crewSize): void {
  const room = size - lanesOf(progress, crew).length;
  for (let left = Math.min(room, vacancies(progress)); left > 0; left--)
    progress.lanes[progress.lanesMade++] = { crew, from, at: 0 };
}

/** Fills the busiest crew first, since its lanes share workflow tasks. Adds a crew only when no crew has room. */
function fillAll(progress: BatchProgress, from?: number): void {
  const { crews, lanes } = progress;
  const sizes = crews.map(() => 0);
  for (const { crew } of Object.values(lanes)) sizes[crew] = (sizes[crew] ?? 0) + 1;
  const open = [...sizes.entries()].filter(([crew, size]) => crews[crew] === 'open' && size < progress.crewSize);
  open.sort(([, a], [, b]) => b - a);
  while (vacancies(progress) > 0) fill(progress, open.shift()?.[0] ?? crews.push('open') - 1, from);
}

function crewsWith({ lanes }: BatchProgress, isCounted: (lane: Lane) => boolean): number[] {
  return [...new Set(Object.values(lanes).flatMap((lane) => (isCounted(lane) ? [lane.crew] : [])))];
}

function rosterOf(progress: BatchProgress, members: number[], toWake: number[]): Muster {
  return { members, toWake, isOver: claimable(progress) === 0, counts: countsOf(progress) };
}

/** Returns the lanes that a crew should run. A full crew gets no new lanes: they go to other crews. */
export function musterLanes(progress: BatchProgress, crew: number, isFull: boolean): Muster {
  if (progress.crews[crew] === 'gone') return { ...rosterOf(progress, [], []), isOver: true };
  progress.crews[crew] = isFull ? 'full' : 'open';
  if (isFull) fillAll(progress, crew);
  else fill(progress, crew);
  // Look at all lanes, not only those just moved: after a crash the crew asks again, and may not be full by then.
  const heirs = crewsWith(progress, ({ from }) => from === crew);
  return rosterOf(progress, lanesOf(progress, crew), heirs);
}

/** Returns the lanes that the batch's task runs itself, as crew 0. A repeated request adds none. */
export function musterOwnLanes(progress: BatchProgress, most: number): Muster {
  if (progress.crews[0] !== 'own') fill(progress, 0, undefined, most);
  progress.crews[0] = 'own';
  return rosterOf(progress, lanesOf(progress, 0), []);
}

/** Returns the crews that the batch should have. Once `wantsMore` is false, no crew gets another item. */
export function musterCrews(progress: BatchProgress, wantsMore: boolean): Muster {
  if (!wantsMore) halt(progress);
  fillAll(progress);
  const members = progress.crews.flatMap((state, crew) => (state === 'gone' || state === 'own' ? [] : [crew]));
  const busy = crewsWith(progress, () => true);
  const idle = claimable(progress) === 0 ? members.filter((crew) => !busy.includes(crew)) : [];
  const unasked = crewsWith(progress, ({ at, crew }) => at === 0 && progress.crews[crew] !== 'own');
  return rosterOf(progress, members, [...unasked, ...idle]);
}
