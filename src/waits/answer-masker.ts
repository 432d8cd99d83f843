import { maskingOf } from '../engine/masking.js';
import type { RunStore } from '../runs/store.js';
import type { Secrets } from '../secrets/secrets.js';

/** Masks an event or an approval's answer before it is stored. A worker masks it again, since it may know more secrets. */
export class AnswerMasker {
  constructor(
    private readonly runs: RunStore,
    private readonly secrets: Secrets,
  ) {}

  /** Most answers hold no secret at all, and for those the run is not read. */
  async masked<Answer>(answer: Answer, runId: () => Promise<string> | string): Promise<Answer> {
    if (this.secrets.finder().mask(answer, () => '') === answer) return answer;
    const head = await this.runs.head(await runId());
    return this.secrets.mask(
      answer,
      head && maskingOf(await this.runs.request(head.id), await this.runs.program(head)),
    );
  }
}
