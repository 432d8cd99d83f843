// Makes one request of Braid, and is killed just before or just after it first tells Temporal anything.
import { Braid } from '../../dist/src/index.js';

const { settings, when, service, method, args } = JSON.parse(process.argv[2]);
const braid = await Braid.connect(settings);
const { workflowService } = braid.core.temporal.client;

for (const verb of ['start', 'signal', 'signalWithStart', 'requestCancel']) {
  const send = workflowService[`${verb}WorkflowExecution`].bind(workflowService);
  workflowService[`${verb}WorkflowExecution`] = async (request) => {
    if (when === 'after') await send(request);
    process.kill(process.pid, 'SIGKILL');
  };
}
await braid[service][method](...args);
process.exit();
