import type { Program } from '../../definition/workflow.js';
import type { LaneJob } from '../../engine/host.js';
import { childId } from '../../engine/ids.js';
import type { NodeContext } from '../../engine/node.js';
import type { BatchCounts } from '../../engine/run.js';
import { CANCELLED, Stop } from '../../engine/stop.js';
import { runLane } from './lane.js';

/** Keeps as many lanes going as the batch has work and concurrency for, until none is left. */
export async function superviseLanes(
  { run: { host }, stop, note }: NodeContext,
  job: Omit<LaneJob, 'id'>,
  program: Program,
  inline: boolean,
): Promise<void> {
  const onCounts = (batch: BatchCounts): void => note({ batch });
  const lost: string[] = [];
  let live = 0;
  let started = 0;
  let nudge = (): void => undefined;

  const startLane = async (): Promise<void> => {
    const lane = { ...job, id: childId(job.caller.id, `${job.step} lane ${++started}`) };
    live++;
    const ended = inline ? runLane(host, lane, program, stop, { onCounts }) : host.lane(lane, program, stop);
    if (!(await ended)) lost.push(lane.id);
    live--;
    nudge();
  };
  const over = new Stop();
  void (async () => {
    while ((await host.woken(job.batch, over)) !== undefined) nudge();
  })();

  do {
    const nudged = new Promise<void>((resolve) => (nudge = resolve));
    const demand = await host.services.batchDemand(job.batch, lost.splice(0));
    onCounts(demand.counts);
    while (!stop.reason && live < demand.lanes) void startLane();
    if (live > 0) await nudged;
    else if (lost.length === 0) over.trigger(CANCELLED);
  } while (!over.reason);
}
