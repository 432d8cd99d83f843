// A crew is the lanes that one workflow runs. A batch has one crew, in its own run, unless the batch is large.
import type { Program } from '../definition/workflow.js';
import type { CrewJob, History, Host } from '../engine/host.js';
import type { NodeContext } from '../engine/node.js';
import type { Stop } from '../engine/stop.js';
import { runLane, type LaneOptions } from './lane.js';
import { supervise } from './supervise.js';

/**
 * Resolves to false if `mustMove` made the crew leave work undone. Each lane then ends after its current item, and the
 * store replaces that lane in another crew, so a slow item holds up no other lane.
 */
export async function runCrew(
  host: Host,
  { crew, express, ...job }: CrewJob,
  program: Program,
  stop: Stop,
  options: LaneOptions,
): Promise<boolean> {
  let isDone = false;
  await supervise(host, job.batch, stop, {
    async roster() {
      // A stopped crew passes its lanes to other crews, unless it is the batch's only crew.
      if (stop.reason && !options.mustMove) return { members: [], isOver: true };
      const isFull = stop.reason !== undefined || (options.mustMove?.() ?? false);
      const { members, isOver, counts } = await host.services.musterLanes(job.batch, crew, isFull);
      options.onCounts?.(counts);
      isDone = isOver;
      return { members, isOver: isOver || isFull };
    },
    run: (lane) =>
      express
        ? host.expressLane({ ...job, lane }, program, stop)
        : runLane(host, { ...job, lane }, program, stop, options),
  });
  return isDone || stop.reason !== undefined;
}

/** Among the members that the batch's task supervises, its own lanes have the numbers below 0. It maps both ways. */
const ownLane = (number: number): number => -1 - number;

/**
 * Runs a batch in crews with histories of their own. An express batch starts with `ownLanes` lanes in this workflow, for
 * which the history has room, and needs a crew only for the lanes that are added later.
 */
export function superviseCrews(
  { run: { host }, stop, note }: NodeContext,
  job: Omit<CrewJob, 'crew'>,
  program: Program,
  ownLanes = 0,
): Promise<void> {
  const { express: _express, ...laneJob } = job;
  let needsOwnLanes = ownLanes > 0;
  return supervise(host, job.batch, stop, {
    async roster(ended) {
      const isOwn = needsOwnLanes;
      needsOwnLanes = false;
      const crews = ended.filter((member) => member >= 0);
      const roster = await (isOwn
        ? host.services.musterOwnLanes(job.batch, ownLanes)
        : host.services.musterCrews(job.batch, crews, !stop.reason));
      note({ batch: roster.counts });
      return isOwn ? { ...roster, members: roster.members.map(ownLane) } : roster;
    },
    run: (member) =>
      member < 0
        ? host.expressLane({ ...laneJob, lane: ownLane(member) }, program, stop)
        : (host.history as History).crew({ ...job, crew: member }, program, stop),
  });
}
