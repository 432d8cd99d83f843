import type { z } from 'zod';
import { parseInput, type NodeContract } from './definition/contract.js';
import { BraidError } from './values/errors.js';
import { exported } from './values/exact.js';
import type { JsonObject } from './values/json.js';
import type { batchInput, batchOutput } from './batches/contract.js';
import { batch } from './batches/node.js';
import type { subflowInput, subflowOutput } from './nodes/subflow/contract.js';
import { subflow } from './nodes/subflow/node.js';
import type { Core } from './runs/core.js';
import type { Runs, Starting } from './runs/service.js';

type ToolOptions = Omit<Starting, 'waitSeconds'>;

/** The subflow and batch contracts, called from outside. Each call is a run of one task, so it can be inspected and retried. */
export class Tools {
  constructor(
    private readonly core: Core,
    private readonly runs: Runs,
  ) {}

  subflow(input: z.input<typeof subflowInput>, options?: ToolOptions): Promise<z.output<typeof subflowOutput>> {
    return this.call(subflow, 'subflow', input, options);
  }

  /** The task's id, for reading its results page by page, is `batch`. */
  batch(input: z.input<typeof batchInput>, options?: ToolOptions): Promise<z.output<typeof batchOutput>> {
    return this.call(batch, 'batch', input, options);
  }

  private async call<Output>(
    node: NodeContract,
    task: string,
    input: object,
    { idempotencyKey, signal }: ToolOptions = {},
  ): Promise<Output> {
    parseInput(node, input);
    const definition = {
      name: node.type,
      tasks: { [task]: { uses: node.type, with: '${{ inputs }}' } },
      outputs: { summary: `\${{ tasks.${task}.output.summary }}` },
    };
    const id = await this.runs.launch({ definition, input: input as JsonObject }, idempotencyKey);
    await this.runs.wait(id, { waitSeconds: Infinity, signal });
    signal?.throwIfAborted();
    const record = await this.core.store.runs.record(id);
    const output = record?.tasks[task]?.output;
    if (output) return exported(output) as Output;
    const why = record?.error?.message ?? 'It is still running, or was terminated.';
    throw new BraidError(record?.error?.code ?? 'NO_RESULT', `Run ${id} gave no result. ${why}`, { kind: 'conflict' });
  }
}
