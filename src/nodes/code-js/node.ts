import { z } from 'zod';
import { LIMITS, valueTooLarge } from '../../values/limits.js';
import { defineNode, NodeError, type EffectNode } from '../../engine/effect.js';
import { runScript } from './pool.js';

export const codeJs: EffectNode = defineNode({
  type: 'tools/code_js',
  description: 'Runs JavaScript in QuickJS, with no network, files or timers.',
  masks: 'carried',
  plainValues: true,
  input: z.strictObject({
    script: z.string().min(1).describe('Sees `input`. Its last expression, or what it returns, is the result.'),
    input: z.unknown().optional().describe('Any value. Pass data here: an expression inside `script` becomes code.'),
    timeout_ms: z.int().min(1).max(300_000).default(5000).describe('How long the script may run, up to 300,000.'),
    memory_mb: z.int().min(1).max(1024).default(128).describe('How much memory it may take, up to 1,024.'),
  }),
  output: z.object({
    result: z.unknown().describe('As JSON, with `undefined` as `null` and a BigInt as a string.'),
    stdout: z.string().optional().describe('What the script wrote with console.log, up to 64 KiB.'),
  }),
  async run({ script, input = null, timeout_ms, memory_mb }, { signal }) {
    const job = { script, input: JSON.stringify(input), memoryMb: memory_mb, maxResultLength: LIMITS.valueBytes };
    const outcome = await runScript(job, timeout_ms, signal);
    if (outcome === 'timeout') throw new NodeError('TIMEOUT', `The script ran past its timeout_ms, ${timeout_ms}.`);
    switch (outcome.kind) {
      case 'done':
        return { result: JSON.parse(outcome.result) as unknown, ...(outcome.stdout && { stdout: outcome.stdout }) };
      case 'threw':
        throw new NodeError('SCRIPT_ERROR', `The script failed: ${outcome.message}`);
      case 'out_of_memory':
        throw new NodeError('LIMIT_EXCEEDED', `The script needs more memory than its memory_mb, ${memory_mb}.`);
      case 'too_large':
        throw new NodeError('LIMIT_EXCEEDED', valueTooLarge("The script's result").message);
    }
  },
});
