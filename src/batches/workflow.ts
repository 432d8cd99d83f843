// The Temporal workflow of a crew. It runs in the sandbox.
import { continueAsNew } from '@temporalio/workflow';
import type { Program } from '../definition/workflow.js';
import type { CrewJob } from '../engine/host.js';
import { TemporalHost } from '../hosts/temporal/host.js';
import { runCrew } from './crew.js';

const CREW_HISTORY_EVENTS = 2000;

export async function braidCrew(job: CrewJob, program: Program): Promise<void> {
  const host = new TemporalHost(job);
  const mustMove = (): boolean => host.events > CREW_HISTORY_EVENTS;
  if (!(await runCrew(host, job, program, host.stop, { mustMove }))) await continueAsNew(job, program);
}
