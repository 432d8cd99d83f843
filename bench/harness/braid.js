// `braid serve` as users run it, reached through its HTTP API.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Pool } from 'undici';
import { CHAIN_STEPS, ITEM_STEPS, AT_ONCE } from '../peers/work.js';
import { endOnExit, onExit, range, scratchFolder } from './stage.js';

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** With no steps it is one pure task, so that only the cost of a run is left. */
function steps(count, url, express) {
  if (count === 0) return { express, tasks: { only: { uses: 'utils/set', with: { item: '${{ inputs.item }}' } } } };
  const step = (index) => ({
    uses: 'tools/http',
    with: {
      url,
      method: 'POST',
      body: {
        item: '${{ inputs.item }}',
        previous: index === 0 ? 0 : `\${{ tasks.step${index - 1}.output.body.calls }}`,
      },
    },
  });
  return {
    express,
    tasks: Object.fromEntries(range(count).map((index) => [`step${index}`, step(index)])),
    outputs: { calls: `\${{ tasks.step${count - 1}.output.body.calls }}` },
  };
}

const batchOf = (workflow_path) => ({
  tasks: {
    each: {
      uses: 'tools/batch_subflow',
      with: { workflow_path, items: '${{ inputs.items }}', max_concurrency: AT_ONCE },
    },
  },
  outputs: { succeeded: '${{ tasks.each.output.succeeded }}' },
});

export async function startBraid(target, settings = {}, itemSteps = ITEM_STEPS) {
  const folder = await scratchFolder();
  for (const mode of ['standard', 'express']) {
    const files = {
      chain: steps(CHAIN_STEPS, target.url, mode === 'express'),
      item: steps(itemSteps, target.url, mode === 'express'),
      batch: batchOf(`${mode}-item`),
    };
    for (const [name, workflow] of Object.entries(files))
      await writeFile(join(folder, `${mode}-${name}.json`), JSON.stringify(workflow));
  }
  const key = randomUUID();
  const env = { ...process.env, BRAID_API_KEY: key, BRAID_LOG_LEVEL: 'warn', ...settings };
  const args = [
    'serve',
    '--json',
    '--port',
    '0',
    '--temporal-port',
    '0',
    '--ui-port',
    '0',
    '--allow-host',
    '127.0.0.1',
  ];
  const child = spawn(process.execPath, [CLI, ...args], { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const [announced] = await Promise.race([once(child.stdout, 'data'), endOnExit(child)]);
  const places = JSON.parse(announced);
  const pool = new Pool(new URL(places.api).origin, { headersTimeout: 0 });
  onExit(() => pool.destroy());

  async function call(method, path, body) {
    const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' };
    const answer = await pool.request({ method, path: `/api/v1${path}`, headers, body: body && JSON.stringify(body) });
    const text = await answer.body.text();
    if (answer.statusCode >= 300)
      throw new Error(`${method} ${path} answered ${answer.statusCode}: ${text.slice(0, 500)}`);
    return JSON.parse(text);
  }

  async function run(workflow, input) {
    const ended = await call('POST', '/runs', { workflow, input, wait_seconds: 86_400 });
    if (ended.status !== 'completed') throw new Error(`Run ${ended.id} is ${ended.status}: ${ended.error?.message}`);
    return ended;
  }

  const inMode = (mode) => ({
    chain: (item) => run(`${mode}-chain`, { item }),
    batch: (count) => run(`${mode}-batch`, { items: range(count).map((item) => ({ item })) }),
  });
  return { pid: child.pid, folder, env, places, call, run, standard: inMode('standard'), express: inMode('express') };
}
