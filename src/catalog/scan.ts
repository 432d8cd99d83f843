import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { WORKFLOW_FILE } from './targets.js';

/** These keep a search quick in a folder that was never meant for workflows, such as a home folder. */
const MOST = { folders: 2000, entries: 100_000, files: 10_000 };

const TASKS = /^\uFEFF?\{?tasks\s*:(?!\s*- )|["']tasks["']\s*:\s*\{|[{,]\s?tasks: ?\{/m;
const TASK_KEY = /\b(uses?|with)["']?\s*:/;
/** Such as the one that `braid init` writes, which describes tasks and so looks like them. */
const JSON_SCHEMA = /^\s*\{\s*"\$schema"\s*:\s*"https?:\/\/json-schema\.org\//;
const CHENGOS_NODE = /"(nodeType|node_type|type)"\s*:\s*"(chat|ai|agent|io|utils|tools)\//;

/** Tells workflows, broken ones included, from the other YAML and JSON in a project, without parsing any. */
export function looksLikeWorkflow(text: string): boolean {
  if (JSON_SCHEMA.test(text)) return false;
  return (TASKS.test(text) && TASK_KEY.test(text)) || (text.includes('"nodes"') && CHENGOS_NODE.test(text));
}

/** The folder's YAML and JSON files, nearest first. Links to folders are not followed. */
export async function scanFolder(root: string): Promise<{ paths: string[]; isComplete: boolean }> {
  const folders = [''];
  const paths: string[] = [];
  let entryCount = 0;
  for (const [index, folder] of folders.entries()) {
    if (index >= MOST.folders || entryCount >= MOST.entries || paths.length >= MOST.files) {
      return { paths: paths.slice(0, MOST.files), isComplete: false };
    }
    // A subfolder may be unreadable, or gone by now.
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
    entryCount += entries.length;
    for (const entry of entries) {
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      if (entry.isDirectory()) folders.push(`${folder}${entry.name}/`);
      else if (WORKFLOW_FILE.test(entry.name)) paths.push(folder + entry.name);
    }
  }
  return { paths, isComplete: true };
}
