// Times the other features, small and large, through the API, the command and the library.
// Usage: node bench/features.js
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startTemporal } from '../dist/cli/embedded/temporal.js';
import { Braid } from '../dist/src/index.js';
import { CLI, startBraid } from './harness/braid.js';
import { figure, median, printTable } from './harness/figures.js';
import { onExit, range, scratchFolder, staged, startTarget, timed } from './harness/stage.js';

const SAMPLES = 5;

const pureChain = (count) => ({
  tasks: Object.fromEntries(
    range(count).map((n) => [
      `t${n}`,
      { uses: 'utils/set', with: { n: n === 0 ? 0 : `\${{ tasks.t${n - 1}.output.n + 1 }}` } },
    ]),
  ),
});

const WORKFLOWS = {
  'pure-1': pureChain(1),
  'pure-200': pureChain(200),
  'pure-2000': pureChain(2000),
  echo: { tasks: { a: { uses: 'utils/set' } }, outputs: { text: '${{ inputs.text }}' } },
  caller: {
    tasks: { call: { uses: 'tools/subflow', with: { workflow_path: 'echo', input_data: '${{ inputs }}' } } },
    outputs: { size: '${{ size(tasks.call.output.response.text) }}' },
  },
  script: { tasks: { a: { uses: 'tools/code_js', with: { script: 'input * 2', input: 21 } } } },
};

/** Each operation, as the API, the command and the library do it. */
function operationsOf(server, library) {
  const cli = (...args) =>
    promisify(execFile)(process.execPath, [CLI, ...args, '--json'], {
      cwd: server.folder,
      env: server.env,
      maxBuffer: Infinity,
    });
  return {
    async run(workflow, input = {}) {
      const file = join(await scratchFolder(), 'input.json');
      await writeFile(file, JSON.stringify(input));
      return [
        () => server.run(workflow, input),
        () => cli('run', workflow, '--input-file', file),
        () => library.start({ workflow, input, waitSeconds: 600 }),
      ];
    },
    inspect: ({ id }) => [
      () => server.call('GET', `/runs/${id}/inspect?view=records`),
      () => cli('inspect', id, '--view', 'records'),
      () => library.inspect(id, 'records'),
    ],
    results: ({ id }, offset) => [
      () => server.call('GET', `/runs/${id}/tasks/each/results?limit=100&offset=${offset}`),
      () => cli('results', id, 'each', '--limit', '100', '--offset', `${offset}`),
      () => library.batches.results(id, 'each', { limit: 100, offset }),
    ],
    list: () => [
      () => server.call('GET', '/runs?limit=50'),
      () => cli('runs', '--limit', '50'),
      () => library.runs.list({ limit: 50 }),
    ],
    check: (name) => [undefined, () => cli('check', `${name}.json`), undefined],
  };
}

await staged(async () => {
  const temporal = await startTemporal({ dataDir: await scratchFolder(), port: 0, ui: false });
  onExit(temporal.stop);
  const server = await startBraid(await startTarget(), { TEMPORAL_ADDRESS: temporal.address });
  for (const [name, workflow] of Object.entries(WORKFLOWS))
    await writeFile(join(server.folder, `${name}.json`), JSON.stringify(workflow));
  const [small, large] = [await server.run('pure-1'), await server.run('pure-2000')];
  const batch = await server.express.batch(10_000);
  const library = await Braid.connect({
    database: join(server.places.data, 'braid.db'),
    temporal: { address: temporal.address },
  });
  onExit(() => library.close());
  const can = operationsOf(server, library);

  const works = {
    'run 1 pure task': await can.run('pure-1'),
    'run 200 pure tasks': await can.run('pure-200'),
    'run 2,000 pure tasks': await can.run('pure-2000'),
    'run a script': await can.run('script'),
    'run a subflow with 10 bytes': await can.run('caller', { text: 'x'.repeat(10) }),
    'run a subflow with 5 MB, there and back': await can.run('caller', { text: 'x'.repeat(5e6) }),
    'inspect a finished run of 1 task': can.inspect(small),
    'inspect a finished run of 2,000 tasks': can.inspect(large),
    'inspect a finished batch of 10,000': can.inspect(batch),
    'read the last 100 of its results': can.results(batch, 9900),
    'list 50 runs among 10,000': can.list(),
    'check 1 task': can.check('pure-1'),
    'check 2,000 tasks': can.check('pure-2000'),
  };
  const rows = [];
  for (const [name, ways] of Object.entries(works)) {
    const cells = [];
    for (const way of ways) {
      const times = [];
      for (let sample = 0; way && sample < SAMPLES; sample++) times.push(await timed(way));
      cells.push(way ? figure(median(times)) : '');
    }
    rows.push([name, ...cells]);
  }
  printTable([`median of ${SAMPLES}, ms`, 'API', 'command', 'library'], rows);
});
