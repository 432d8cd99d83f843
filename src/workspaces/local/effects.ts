// The effects that a workspace's worker serves. They trust no caller: every rule is checked here, on the machine.
import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Approval } from '../../waits/shapes.js';
import { BraidError, messageOf } from '../../values/errors.js';
import { defineNode, type EffectContext, type EffectNode } from '../../engine/effect.js';
import type { Secrets } from '../../secrets/secrets.js';
import { describe, effectTypeOf, listFiles, planTypeOf, readFile, runCommand, writeFile } from '../contract.js';
import type { Action, Request } from '../contract.js';
import { displayed, wordsOf, type AllowList } from './command-line.js';
import { listDirectory, modeToKeep, readText, writeText } from './files.js';
import type { Folder } from './folder.js';
import { runProgram } from './program.js';

export interface LocalSetup {
  folder: Folder;
  allowList: AllowList;
  env: Record<string, string | undefined>;
  secrets: Secrets;
  approval(id: string, signal: AbortSignal): Promise<Approval>;
}

/** An action that has been checked and not yet done. `request` is what a person must approve first. */
interface Plan<Output> {
  request: Request | null;
  carryOut(context: EffectContext): Promise<Output>;
}

type Work<Input extends z.ZodObject, Result> = (args: z.output<Input>) => Promise<Result>;

function effectOf<Input extends z.ZodObject>(
  type: string,
  { description, input }: Action<Input>,
  work: (args: z.output<Input>, approval: string | null, context: EffectContext) => Promise<object>,
): EffectNode {
  return defineNode({
    type,
    description,
    input: z.object({ args: input as z.ZodObject, approval: z.string().nullable().default(null) }),
    output: z.custom<object>(),
    async run({ args, approval }, context) {
      try {
        return await work(args as z.output<Input>, approval, context);
      } catch (error) {
        throw error instanceof BraidError ? error : new BraidError('FILE_ERROR', messageOf(error));
      }
    },
  });
}

function reading<Input extends z.ZodObject, Output extends z.ZodObject>(
  action: Action<Input, Output>,
  work: (args: z.output<Input>, context: EffectContext) => Promise<z.output<Output>>,
): EffectNode {
  return effectOf(effectTypeOf(action), action, (args, _approval, context) => work(args, context));
}

function acting<Input extends z.ZodObject, Output extends z.ZodObject>(
  setup: LocalSetup,
  action: Action<Input, Output>,
  plan: Work<Input, Plan<z.output<Output>>>,
): EffectNode[] {
  return [
    effectOf(planTypeOf(action), action, async (args) => ({ request: (await plan(args)).request })),
    effectOf(effectTypeOf(action), action, async (args, id, context) => {
      // Before the plan, so that nothing slow stands between checking a path and using it.
      const approval = id === null ? undefined : await setup.approval(id, context.signal);
      const planned = await plan(args);
      const isApproved =
        approval?.status === 'approved' &&
        approval.run_id === context.run.id &&
        isDeepStrictEqual({ message: approval.message, details: approval.details }, planned.request);
      if (!planned.request || isApproved) return planned.carryOut(context);
      throw new BraidError('NOT_APPROVED', `The workspace has seen no approval of this: ${planned.request.message}`);
    }),
  ];
}

export function localEffects(setup: LocalSetup): EffectNode[] {
  const { folder, allowList, env, secrets } = setup;
  const where = `in ${folder.root} on ${hostname()}`;
  return [
    reading(describe, () =>
      Promise.resolve({ folder: folder.root, machine: hostname(), allowed: [...allowList.entries] }),
    ),
    reading(listFiles, async ({ path }) => listDirectory(folder, await folder.locate(path))),
    reading(readFile, async ({ path, offset, limit }, { mask }) => {
      // Masked as a whole, or a key could be read a few characters at a time.
      const text = mask(await readText(await folder.locate(path)));
      const end = offset + limit + Number(/[\ud800-\udbff]/.test(text.charAt(offset + limit - 1)));
      return { next_offset: end < text.length ? end : null, content: text.slice(offset, end) };
    }),
    ...acting(setup, writeFile, async ({ path: given, content }) => {
      const real = await folder.locate(given);
      await modeToKeep(real);
      const path = folder.nameOf(real);
      const bytes = Buffer.byteLength(content);
      const request = { message: `Write ${displayed([path])} (${bytes} bytes) ${where}?`, details: { path, content } };
      return {
        request: secrets.finder().maskPlainly(request),
        carryOut: () => writeText(real, content).then(() => ({ path, bytes })),
      };
    }),
    ...acting(setup, runCommand, ({ command, timeout_seconds: seconds }) => {
      const words = wordsOf(command);
      const request = { message: `Run \`${displayed(words)}\` ${where}?`, details: { command: words } };
      return Promise.resolve({
        request: allowList.allows(words) ? null : secrets.finder().maskPlainly(request),
        carryOut: ({ signal }) =>
          runProgram({ words, cwd: folder.root, env, timeoutMs: Math.ceil(seconds * 1000), signal }),
      });
    }),
  ];
}
