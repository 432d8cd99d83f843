// The built-in workflow of an agent turn.
import type { JsonObject } from '../values/json.js';

const INSTRUCTION = [
  'You work in the folder ${{ tasks.workspace.output.folder }} on ${{ tasks.workspace.output.machine }}.',
  'This turn began at ${{ run.started_at }}.',
  'Use the tools to do what is asked. When a tool fails, read its error and correct your call.',
  'These commands run at once, where a last * stands for any further arguments: ${{ tasks.workspace.output.allowed }}.',
  "Any other command, and any write, needs a person's approval.",
  'Asking for one',
  "${{ inputs.unattended == 'wait' ? 'waits for their answer' : 'ends this turn as failed' }}.",
  'End with a short report of what you did and found.',
].join(' ');

const gated = { unattended: '${{ inputs.unattended }}' };

const agentTurnDefinition: JsonObject = {
  name: 'agent-turn',
  description: "One turn of an agent in the run's workspace",
  inputs: {
    prompt: { type: 'string', minLength: 1 },
    unattended: { enum: ['fail_fast', 'wait'], default: 'wait' },
  },
  tasks: {
    workspace: { uses: 'workspace/describe' },
    agent: {
      uses: 'agent/react_agent',
      with: { instruction_prompt: INSTRUCTION, user_message: '${{ inputs.prompt }}' },
      tools: ['list_files', 'read_file', 'write_file', 'run_command', 'schedule'],
    },
    list_files: { uses: 'workspace/list_files' },
    read_file: { uses: 'workspace/read_file' },
    write_file: { uses: 'workspace/write_file', with: gated },
    run_command: { uses: 'workspace/run_command', with: gated },
    schedule: {
      uses: 'tools/schedule',
      description: 'Manages schedules. To give yourself work for later in this folder, create one with agent_prompt.',
    },
  },
  outputs: { response: '${{ tasks.agent.output.response }}' },
};

export interface AgentTurn {
  workspace: string;
  prompt: string;
  unattended: 'fail_fast' | 'wait';
}

/** What starts a turn, for `Braid.start` and for `POST /runs`. */
export function agentTurnPlan({ workspace, prompt, unattended }: AgentTurn): {
  definition: JsonObject;
  input: JsonObject;
  workspace: string;
} {
  return { definition: agentTurnDefinition, input: { prompt, unattended }, workspace };
}
