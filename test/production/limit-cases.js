// Each limit, just under and well over. The tests try the quick cases, and bench/limits.js tries all.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { pipeline } from 'node:stream/promises';

const MIB = 1024 * 1024;
const NEARLY_32_MIB = 32 * MIB - 1024;

const x = (expression) => `\${{ ${expression} }}`;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const set = (values) => ({ uses: 'utils/set', with: values });
const tasksOf = (count, task) => Object.fromEntries(range(count).map((n) => [`t${n}`, task(n)]));

/** `/NAME/BYTES` answers with that many bytes, which differ for each name. */
export async function startByteServer() {
  const server = createServer((request, response) => {
    const [, name, size] = request.url.split('/');
    const chunk = Buffer.alloc(MIB / 16, name);
    function* chunks() {
      for (let left = Number(size); left > 0; left -= chunk.length) yield chunk.subarray(0, left);
    }
    pipeline(chunks, response.setHeader('content-type', 'text/plain')).catch(() => undefined);
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/**
 * `start(size)` is the body of `POST /runs`. A run of size `under` must give `{ got: under }`, and a refusal of size
 * `over` must match `names`. `heavy` says which of the two are too slow for a test.
 */
export function limitCases(url, express) {
  const run = (tasks, got, more) => ({ definition: { express, tasks, outputs: { got: x(got) } }, ...more });
  const get = (name, bytes) => ({ uses: 'tools/http', with: { url: `${url}/${name}/${bytes}`, timeout_seconds: 120 } });
  const script = (source, more) =>
    run({ a: { uses: 'tools/code_js', with: { script: source, ...more } } }, 'tasks.a.output.result');
  const batch = (items, concurrency, item) =>
    run(
      {
        each: {
          uses: 'tools/batch_subflow',
          with: { workflow_path: './item.json', items: x('inputs.items'), max_concurrency: concurrency },
        },
      },
      'tasks.each.output.succeeded',
      { input: { items: range(items) }, files: { 'item.json': JSON.stringify(item) } },
    );
  const calling = (level) => ({ a: { uses: 'tools/subflow', with: { workflow_path: `./${level}.json` } } });
  const deeper = 'tasks.a.output.response.got + 1';

  return [
    {
      limit: 'file size, bytes',
      under: 8 * MIB - 1024,
      over: 24 * MIB,
      names: /8 MiB/,
      heavy: ['under'],
      start: (bytes) => run({ a: set({ text: 'x'.repeat(bytes) }) }, 'size(tasks.a.output.text)'),
    },
    {
      limit: 'tasks',
      under: 2000,
      over: 50_000,
      names: /2,?000/,
      start: (count) =>
        run(
          tasksOf(count, (n) => set({ n: n === 0 ? 1 : x(`tasks.t${n - 1}.output.n + 1`) })),
          `tasks.t${count - 1}.output.n`,
        ),
    },
    {
      limit: 'nesting',
      under: 99,
      over: 1_000_000,
      names: /100/,
      start(levels) {
        // The file, `tasks`, the task and `with` are the first four.
        const value = `${'['.repeat(levels - 4)}${levels}${']'.repeat(levels - 4)}`;
        const { definition } = run(
          { a: set({ v: 'VALUE' }) },
          `tasks.a.output.v${'[0]'.repeat(Math.min(levels - 4, 95))}`,
        );
        return { definition: JSON.stringify(definition).replace('"VALUE"', value) };
      },
    },
    {
      limit: 'input, bytes',
      under: NEARLY_32_MIB,
      over: 128 * MIB,
      names: /limit.* MiB/,
      heavy: ['under', 'over'],
      start: (bytes) =>
        run({ a: set({ n: x('size(inputs.text)') }) }, 'tasks.a.output.n', { input: { text: 'x'.repeat(bytes) } }),
    },
    {
      limit: 'response, bytes',
      under: NEARLY_32_MIB,
      over: Infinity,
      names: /32 MiB/,
      heavy: ['under'],
      start: (bytes) => run({ a: get('a', bytes) }, 'size(tasks.a.output.body)'),
    },
    {
      limit: 'output, MiB',
      under: 31,
      over: 2000,
      names: /32 MiB/,
      heavy: ['under'],
      start: (count) =>
        run(
          { a: get('a', MIB), b: set({ all: range(count).map(() => x('tasks.a.output.body')) }) },
          'size(tasks.b.output.all)',
        ),
    },
    {
      limit: 'values of a run, 31 MiB each',
      under: 4,
      over: 40,
      names: /128 MiB/,
      heavy: ['under', 'over'],
      start: (count) =>
        run(
          tasksOf(count, (n) => get(`t${n}`, 31 * MIB)),
          `size([${range(count)
            .map((n) => `tasks.t${n}.output.status_code`)
            .join(', ')}])`,
        ),
    },
    {
      limit: 'batch items',
      under: 100_000,
      over: 1_000_000,
      names: /100,?000/,
      heavy: ['under'],
      // Express items under either kind of run: as many standard ones would take an hour.
      start: (count) => batch(count, 100, { express: true, tasks: { a: set({}) } }),
    },
    {
      limit: 'loop turns',
      under: 10_000,
      over: 1_000_000,
      names: /10,?000/,
      heavy: ['under'],
      start: (max) =>
        run(
          {
            a: { ...get('a', 1), repeat: { until: x(`repeat.index == ${max - 1}`), max, collect: x('repeat.index') } },
          },
          'size(tasks.a.collected)',
        ),
    },
    {
      limit: 'max_concurrency',
      under: 1000,
      over: 100_000,
      names: /1,?000\b/,
      heavy: ['under'],
      start: (count) => batch(1000, count, { express, tasks: { a: get('a', 1) } }),
    },
    {
      limit: 'max_parallelism',
      under: 1000,
      over: 100_000,
      names: /1,?000\b/,
      heavy: ['under'],
      start(count) {
        const { definition } = run(
          tasksOf(1000, () => get('a', 1000)),
          'size(tasks.t999.output.body)',
        );
        return { definition: { ...definition, max_parallelism: count } };
      },
    },
    {
      limit: 'subflow depth',
      under: 32,
      over: 300,
      names: /32/,
      start(depth) {
        const level = (n) => (n === depth ? run({ a: set({}) }, '0') : run(calling(n + 1), deeper)).definition;
        const files = Object.fromEntries(range(depth).map((n) => [`${n + 1}.json`, JSON.stringify(level(n + 1))]));
        return { definition: level(0), files };
      },
    },
    {
      limit: 'script time, loop turns',
      under: 1000,
      over: Infinity,
      names: /timeout_ms/,
      start: (turns) =>
        script(`let n = 0; while (n < ${turns}) n++; return n;`, turns === Infinity && { timeout_ms: 1000 }),
    },
    {
      limit: 'script memory, MiB',
      under: 100,
      over: Infinity,
      names: /memory_mb/,
      start: (count) =>
        script(
          `const all = []; while (all.length < ${count}) all.push(new Uint8Array(${MIB}).fill(1)); return all.length;`,
          { timeout_ms: 60_000 },
        ),
    },
    {
      limit: 'expression, n⁴ steps',
      under: 12,
      over: 1000,
      names: /limit of [\d,]+ steps/,
      start: (count) =>
        run(
          {
            a: set({
              n: x('size(inputs.n.filter(a, inputs.n.all(b, inputs.n.all(c, inputs.n.all(d, a + b + c + d >= 0)))))'),
            }),
          },
          'tasks.a.output.n',
          { input: { n: range(count) } },
        ),
    },
  ];
}

/** Made beforehand, since a large one would hold up this process and so the bystanders. */
export function requestFor(limitCase, side, waitSeconds) {
  return Buffer.from(JSON.stringify({ ...limitCase.start(limitCase[side]), wait_seconds: waitSeconds }));
}

/** Resolves to what is wrong with Braid's answer, or to `undefined`. */
export async function tryLimit(call, limitCase, side, request) {
  const size = limitCase[side];
  const { status, body } = await call('POST', '/runs', request);
  const said = status === 201 ? (body.error?.message ?? body.status) : `${body.detail} ${JSON.stringify(body.errors)}`;
  const isRefused = body.status === 'failed' || status === 400 || status === 413;
  const isRight = side === 'under' ? body.output?.got === size : isRefused && limitCase.names.test(said);
  return isRight ? undefined : `${status}: ${said.slice(0, 300)}, ${JSON.stringify(body.output)}`;
}

/** Keeps small runs going until the function that this returns is called, which gives the time of each. */
export function startBystander(call, url) {
  const definition = { tasks: { a: { uses: 'tools/http', with: { url: `${url}/a/1` } } } };
  const times = [];
  let isOver = false;
  const done = (async () => {
    do {
      const began = performance.now();
      const { body } = await call('POST', '/runs', { definition, wait_seconds: 100 });
      if (body.status !== 'completed') throw new Error(`A bystander did not complete: ${JSON.stringify(body)}`);
      times.push(performance.now() - began);
      await new Promise((resolve) => setTimeout(resolve, 100));
    } while (!isOver);
    return times;
  })();
  done.catch(() => undefined);
  return () => ((isOver = true), done);
}
