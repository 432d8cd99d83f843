// A crew is the lanes that one workflow runs. A batch has one crew, in its own run, unless the batch is large.
import type { Program } from '../definition/workflow.js';
import type { CrewJob, History, Host } from '../engine/host.js';
import type { NodeContext } from '../engine/node.js';
import type { Stop } from '../engine/stop.js';
import { runLane, type LaneOptions } from './lane.js';
import { supervise } from './supervise.js';

interface CrewOptions extends LaneOptions {
  /** The crew's lanes run their items in process, not as child workflows. */
  express?: boolean;
}

/**
 * Resolves to false if `mustMove` made the crew leave work undone. Each lane then ends after its current item, and the
 * store replaces that lane in another crew, so a slow item holds up no other lane.
 */
export async function runCrew(
  host: Host,
  { crew, ...job }: CrewJob,
  program: Program,
  stop: Stop,
  { express, ...options }: CrewOptions,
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

/** Runs a batch in crews with histories of their own. */
export function superviseCrews(
  { run: { host }, stop, note }: NodeContext,
  job: Omit<CrewJob, 'crew'>,
  program: Program,
): Promise<void> {
  return supervise(host, job.batch, stop, {
    async roster(ended) {
      const roster = await host.services.musterCrews(job.batch, ended, !stop.reason);
      note({ batch: roster.counts });
      return roster;
    },
    run: (crew) => (host.history as History).crew({ ...job, crew }, program, stop),
  });
}
