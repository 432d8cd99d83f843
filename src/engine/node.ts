import type { z } from 'zod';
import type { NodeContract } from '../definition/contract.js';
import type { Json, JsonObject } from '../values/json.js';
import type { Tool } from '../definition/workflow.js';
import type { Outcome } from './host.js';
import type { RunState } from './run-state.js';
import type { TaskState, Trace } from './run.js';
import type { Stop } from './stop.js';

/** What a tool call needs in order to resume. The engine writes to it, and the calling node keeps it in its memo. */
export type StepMemory = Pick<Trace, 'memo' | 'uncertain'>;

export interface NodeContext {
  run: RunState;
  taskId: string;
  /** The step's name, unique within the run: the task, with its turn or tool call. */
  step: string;
  /** Names this piece of work across retries of the run. */
  key: string;
  /** An earlier run had the same `key`. */
  continues: boolean;
  /** How often the task has been undone in earlier runs. */
  undone: number;
  stop: Stop;
  /** What the node passed to `remember` in the run that this one continues. */
  memo: Json | undefined;
  remember(memo: Json): void;
  /** Adds to the task's entry in the run record. */
  note: (facts: Pick<TaskState, 'childRunId' | 'batch' | 'incomplete' | 'withheld'> & { partial?: boolean }) => void;
  /** Shows on the task what it is waiting for. Call with no `reason` to clear that. */
  showWaiting(reason?: string): void;
  tools: readonly Tool[];
  /** `callTool` and `callEffect` each make a durable step named `step`, and add its cost to the task's. */
  callTool(tool: Tool, args: JsonObject, step: string, memory: StepMemory): Promise<Outcome>;
  callEffect(uses: string, input: JsonObject, step: string, taskQueue?: string): Promise<Outcome>;
}

/** Runs in the interpreter and on every replay, so no I/O, clock or randomness. Fails by throwing a `BraidError`. */
export interface PureNode<
  Input extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
> extends NodeContract<Input, Output> {
  kind: 'pure';
  run(input: z.output<Input>, context: NodeContext): z.output<Output> | Promise<z.output<Output>>;
}

/** A node that runs as workflow code on `context.run.host`. It must end soon after `context.stop` is triggered. */
export interface ControlNode<
  Input extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
> extends NodeContract<Input, Output> {
  kind: 'control';
  /** The most history events that the node adds for this input, which is not yet checked. Default: 12. */
  historyEvents?(input: JsonObject): number;
  /**
   * Lets the node keep its key in a retry even though its input has changed. `half done`: unless its work was
   * undone. `always`: the node itself works out what a changed input or an undo means.
   */
  continues?: 'half done' | 'always';
  /** Inputs that only shape the outputs. If no other input has changed, a retry runs the node under the same key. */
  shapingInputs?: string[];
  /** The outputs that the task still gives when its input is refused. */
  outputOnRefusal?(message: string): JsonObject;
  run(input: z.output<Input>, context: NodeContext): Promise<Outcome>;
}

export type InlineNode = PureNode | ControlNode;

export function definePure<Input extends z.ZodType, Output extends z.ZodType>(
  node: Omit<PureNode<Input, Output>, 'kind'>,
): PureNode<Input, Output> {
  return { ...node, kind: 'pure' };
}

export function defineControl<Input extends z.ZodType, Output extends z.ZodType>(
  node: Omit<ControlNode<Input, Output>, 'kind'>,
): ControlNode<Input, Output> {
  return { ...node, kind: 'control' };
}
