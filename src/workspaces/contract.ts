// What runs may ask of a workspace. Each action is a node for workflows, and an effect that only the workspace serves.
import { z } from 'zod';

const LONGEST_TEXT = 1_000_000;
const DAY_SECONDS = 86_400;

const path = z.string().max(4096);

/** The ports of a node whose action may need a person's approval. They are never a model's to set. */
export const approvalPorts = {
  unattended: z
    .enum(['fail_fast', 'wait'])
    .default('wait')
    .describe('`fail_fast` fails where an approval is needed, in place of asking for one.'),
  approval_timeout_seconds: z
    .number()
    .positive()
    .max(365 * DAY_SECONDS)
    .default(DAY_SECONDS)
    .describe('How long to wait for an approval.'),
};

export interface Action<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  output: Output;
}

/** The task queue of the worker that serves a workspace. */
export function workspaceQueue(workspace: string): string {
  return `braid-workspace-${workspace.toWellFormed()}`;
}

/** The effect is in no catalog, so no file can name it. */
export function effectTypeOf({ name }: Action): string {
  return `workspace/local/${name}`;
}

/** The effect that checks an action without doing it, and gives the `Request` that it needs, if any. */
export function planTypeOf(action: Action): string {
  return `${effectTypeOf(action)}/plan`;
}

/** What a person is asked. The workspace words it, and later acts only on an approval of exactly this. */
export type Request = { message: string; details: Record<string, string | string[]> };

export const describe = {
  name: 'describe',
  description: "Waits until the run's workspace is online, and says where it is and what it allows.",
  input: z.object({}),
  output: z.object({
    folder: z.string().describe("The folder's full path."),
    machine: z.string().describe("The machine's name."),
    allowed: z.array(z.string()).describe('The commands that need no approval.'),
  }),
} satisfies Action;

export const listFiles = {
  name: 'list_files',
  description: 'Lists one directory of the workspace.',
  input: z.object({ path: path.default('.').describe("The directory, from the workspace's folder.") }),
  output: z.object({
    entries: z
      .array(z.object({ name: z.string(), type: z.enum(['file', 'directory', 'link', 'other']) }))
      .describe('The first 1,000, by name.'),
    total: z.int().describe('How many the directory has.'),
  }),
} satisfies Action;

export const readFile = {
  name: 'read_file',
  description: 'Reads a text file of the workspace, or a part of a long one.',
  input: z.object({
    path: path.describe("The file, from the workspace's folder."),
    offset: z.int().min(0).default(0).describe('How many characters to pass over.'),
    limit: z.int().min(1).max(LONGEST_TEXT).default(50_000).describe('The most characters to give.'),
  }),
  output: z.object({
    next_offset: z.int().nullable().describe('Where the rest begins; `null` at the end of the file.'),
    content: z.string().describe('The text.'),
  }),
} satisfies Action;

export const writeFile = {
  name: 'write_file',
  description: 'Makes or replaces a text file in the workspace, once a person has approved that.',
  input: z.object({
    path: path.describe("The file, from the workspace's folder. Missing directories are made."),
    content: z.string().max(LONGEST_TEXT).describe('All of its text.'),
  }),
  output: z.object({
    path: z.string().describe('The file that was written.'),
    bytes: z.int().describe('Its size.'),
  }),
} satisfies Action;

export const runCommand = {
  name: 'run_command',
  description: "Runs one program in the workspace's folder. A person must approve any that the owner has not allowed.",
  input: z.object({
    command: z
      .string()
      .max(20_000)
      .describe('The program and its arguments, quoted as in a shell. There are no pipes, variables or wildcards.'),
    timeout_seconds: z.number().positive().max(DAY_SECONDS).default(600).describe('It is ended after this long.'),
  }),
  output: z.object({
    exit_code: z.int().nullable().describe('Any but 0 fails the call; `null` if a signal ended the program.'),
    stdout: z.string().describe('The end of what it printed.'),
    stderr: z.string().describe('The end of what it printed as errors.'),
  }),
} satisfies Action;
