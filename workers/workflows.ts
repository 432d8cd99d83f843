// The entry of the workflow bundle: all that runs in Temporal's sandbox.
import '../src/hosts/temporal/no-stack-traces.js';
export { braidCrew, braidTask, default } from '../src/hosts/temporal/workflows.js';
export { braidRetention } from '../src/retention/workflow.js';
export { braidExecution, braidFiring, braidScheduleSync } from '../src/schedules/workflows.js';
