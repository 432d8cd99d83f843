// Replays Temporal histories on the built workflow bundle, and notes what the workflow code does.
import { defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import { BUNDLE, TemporalWorker } from '../product.js';

const { History } = proto.temporal.api.history.v1;
const { WorkflowCommand } = proto.coresdk.workflow_commands;
const REPLAY_QUEUE = 'the queue of the run';

const RECORD_QUERY = proto.coresdk.workflow_activation.WorkflowActivation.fromObject({
  jobs: [
    {
      queryWorkflow: {
        queryId: 'record',
        queryType: 'record',
        arguments: [defaultPayloadConverter.toPayload('whole')],
      },
    },
  ],
});

function readable(key, value) {
  if (value?.metadata?.encoding) return value.data ? JSON.parse(Buffer.from(value.data, 'base64').toString()) : null;
  // A stack trace names the bundle's lines, and the SDK makes up the task queue of a replay.
  if (key === 'stackTrace') return undefined;
  return key === 'taskQueue' && value.startsWith(REPLAY_QUEUE) ? REPLAY_QUEUE : value;
}

/** As plain JSON, with each payload replaced by its value. */
function commandsOf(completion) {
  const commands = (completion.successful?.commands ?? []).map((command) =>
    WorkflowCommand.toObject(WorkflowCommand.fromObject(command), { longs: Number, enums: String, bytes: String }),
  );
  return JSON.parse(JSON.stringify(commands, readable));
}

/** Resolves to the workflow's commands and its run record, once its history has ended. */
function watch(workflow) {
  const [activate, dispose] = [workflow.activate.bind(workflow), workflow.dispose.bind(workflow)];
  const commands = [];
  workflow.activate = async (activation) => {
    const completion = await activate(activation);
    commands.push(...commandsOf(completion));
    return completion;
  };
  const finish = async () => {
    const [answer] = commandsOf(await activate(RECORD_QUERY));
    await dispose();
    // Only a standard run answers the query.
    return { commands, record: answer?.respondToQuery?.succeeded?.response };
  };
  return new Promise((resolve, reject) => (workflow.dispose = () => finish().then(resolve, reject)));
}

/** The SDK has no public way to see a replay's commands, and a history lacks the inputs of local activities. */
function watchingWorker(replays) {
  return class extends TemporalWorker {
    static async createWorkflowCreator(...args) {
      const creator = await super.createWorkflowCreator(...args);
      return {
        async createWorkflow(options) {
          const workflow = await creator.createWorkflow(options);
          replays.set(options.info.runId, watch(workflow));
          return workflow;
        },
        destroy: () => creator.destroy(),
      };
    }
  };
}

/** Resolves to `{ id, name, commands, record, error }` for each history, in order. */
export async function replayHistories(braid, recorded) {
  const replays = new Map();
  const { dataConverter } = braid.core.temporal;
  const options = { workflowBundle: { codePath: BUNDLE }, dataConverter, replayName: REPLAY_QUEUE };
  const histories = recorded.map(({ workflowId, history }) => ({ workflowId, history: History.fromObject(history) }));
  const results = [];
  for await (const { workflowId: id, runId, error } of watchingWorker(replays).runReplayHistories(options, histories)) {
    // The SDK reports a history before it disposes of the workflow, and the next must not share the sandbox with it.
    const replay = await replays.get(runId);
    results.push({
      id,
      name: recorded[results.length].type,
      ...replay,
      error: error && `${error.name}: ${error.message}`,
    });
  }
  return results;
}
