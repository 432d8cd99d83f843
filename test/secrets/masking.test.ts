import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { maskingOf } from '../../src/engine/masking.js';
import { compileWorkflow } from '../../src/definition/compile.js';
import { effectNodes, nodeContracts } from '../../src/effect-nodes.js';
import { defineNode, z } from '../../src/index.js';
import { CallSecrets } from '../../src/secrets/call-secrets.js';
import { newMasking } from '../../src/secrets/seal.js';
import { Secrets } from '../../src/secrets/secrets.js';
import { x } from '../support/flows.js';

const TOKEN = 'tok_a/b+c "é" 42';
const ENV = { BRAID_SECRET_A: TOKEN, BRAID_SECRET_PIN: '4711', OPENAI_API_KEY: 'sk-123456789', HOME: '/home/somebody' };
const MASK = expect.stringMatching(/^\*\*\*\{[\w-]+\}$/);
const REFUSED = expect.objectContaining({ code: 'MASKED_SECRET' });

const node = defineNode({
  type: 'test/call',
  description: '',
  input: z.object({ to: z.string(), data: z.unknown().optional(), auth: z.unknown().optional() }),
  output: z.object({}),
  originOf: ({ to }) => to,
  run: () => ({}),
});
const using = (secret: string, ...path: (string | number)[]) => [{ path, parts: ['Bearer ', { secret }] }];

/** The calls of a run that names the secret A. Each is made by a worker of its own. */
function runWith(env, { storeKey = 'store', id = 'run', ...more } = {}) {
  const masking = { ...newMasking(storeKey, id), names: ['A'], ...more };
  const call = (input, slots?) =>
    new CallSecrets(new Secrets(env, storeKey), { input, key: '', secrets: slots, masking });
  return {
    call,
    receive(data, uses = 'A', to = 'home') {
      const secrets = call({ to }, using(uses, 'auth'));
      secrets.opened(node);
      const { output, error } = secrets.masked({ output: { data } });
      return error ?? output.data;
    },
    send: (data, to = 'home') => call({ to, data }).opened(node).input.data,
  };
}
const run = runWith(ENV);

test('filling leaves the original without the secret', () => {
  const input = { list: [0, { auth: null }], other: 1 };
  expect(new Secrets(ENV).fill(input, using('PIN', 'list', 1, 'auth'))).toEqual({
    list: [0, { auth: 'Bearer 4711' }],
    other: 1,
  });
  expect(input.list[1]).toEqual({ auth: null });
});

test('a secret that is not set names its variable', () => {
  expect(() => new Secrets(ENV).fill({}, using('OTHER', 'a'))).toThrow('BRAID_SECRET_OTHER');
});

test("Braid's keys are masked in every result, and short secrets only where they were used", () => {
  const value = ['sk-123456789', 4711, '/home/somebody', null];
  expect(run.receive(value)).toEqual([MASK, 4711, '/home/somebody', null]);
  expect(run.receive(value, 'PIN')).toEqual([MASK, MASK, '/home/somebody', null]);
});

test('a short secret that was put back is masked in the answer, though the call does not name it', () => {
  const call = run.call({ to: 'home', data: run.receive('4711', 'PIN') });
  call.opened(node);
  expect(call.masked({ output: { echo: '4711' } }).output).toEqual({ echo: MASK });
});

test('the start of a secret is masked in a message that was cut short', () => {
  expect(run.call({}).maskError({ message: 'Unexpected token in "tok_a/b+c "...' })).toEqual({
    message: 'Unexpected token in "***"...',
  });
});

test('a secret of any length is masked', () => {
  const lines = Array.from({ length: 200 }, (_, line) => btoa(`line ${line} ÿþ of a private key, long enough`));
  const pem = lines.join('\n');
  expect(new Secrets({ BRAID_SECRET_PEM: `${pem}\n` }).mask(JSON.stringify(pem), undefined)).toBe('"***"');
});

test('text in the shape of a mask hides no secret', () => {
  expect(run.receive('***{Mk0123456789sk-123456789}')).not.toContain('sk-');
});

test('a script that uses a short secret keeps whole the masks that it carries', () => {
  const mask = run.receive(TOKEN);
  const call = runWith({ ...ENV, BRAID_SECRET_PIN: 'k' }).call({ to: '', data: mask }, using('PIN', 'auth'));
  call.opened({ ...node, masks: 'carried' });
  expect(call.masked({ output: { data: mask } }).output).toEqual({ data: mask });
});

test('an output that its masks make too large fails, with its outcome unknown', () => {
  const call = run.call({}, using('PIN', 'auth'));
  expect(call.masked({ output: { data: '4711'.repeat(600_000) } })).toMatchObject({
    error: { code: 'LIMIT_EXCEEDED' },
    uncertain: true,
  });
});

test('a mask waits for a worker that has its secret, under any name', () => {
  const mask = run.receive(TOKEN);
  expect(() => runWith({}).send(mask)).toThrow(expect.objectContaining({ kind: 'unavailable' }));
  expect(() => runWith({ BRAID_SECRET_A: 'rotated-since' }).send(mask)).toThrow(REFUSED);
  expect(runWith({ BRAID_SECRET_A: 'rotated-since', BRAID_SECRET_OLD: TOKEN }).send(mask)).toBe(TOKEN);
});

test("a guess at a PIN cannot be checked against its mask without the store's key", () => {
  const { marked } = newMasking('store', 'run');
  expect(runWith(ENV, { storeKey: 'guess', marked }).receive('4711', 'PIN')).not.toBe(run.receive('4711', 'PIN'));
});

describe('work that 0.1.0 began', () => {
  const tasks = { a: { uses: 'tools/code_js', with: { script: '1' } } };
  const undo = { uses: 'tools/http', with: { url: `${x("inputs.live ? secrets.A : 'x' + secrets.B")}/a` } };
  const workflow = compileWorkflow({ value: { tasks: { a: { ...tasks.a, undo } } } }, nodeContracts(effectNodes({})));
  const program = { root: 'a', workflows: { a: { workflow } } };

  test('names its secrets in its templates, unless its callers are not known', () => {
    expect(maskingOf({ callStack: [] }, program)).toEqual({ names: ['A', 'B'] });
    expect(maskingOf({ callStack: [{}] }, program)).toBeUndefined();
  });

  test('keeps plain masks, and is refused nothing', () => {
    const old = runWith(ENV, { marked: undefined });
    expect(old.receive(`<${TOKEN}>`)).toBe('<***>');
    expect(old.send(run.receive(TOKEN), 'away')).toEqual(MASK);
  });
});

describe('for any secret, in any form', () => {
  const json = (text: string) => JSON.stringify(text).slice(1, -1);
  const XML = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&apos;' };
  const xml = (text: string) => text.replace(/[&<>"']/g, (sign) => XML[sign]);
  const asPhp = (text: string) =>
    json(text).replace(/\/|[^ -~]/g, (unit) =>
      unit === '/' ? '\\/' : `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  const FORMS: ((secret: string) => string)[] = [
    (text) => text,
    encodeURI,
    encodeURIComponent,
    (text) => encodeURIComponent(encodeURIComponent(text)),
    (text) => new URLSearchParams({ a: text }).toString().slice(2),
    json,
    (text) => json(json(text)),
    (text) => asPhp(asPhp(text)),
    xml,
    (text) => xml(xml(text)),
    (text) => json(xml(text)).replaceAll('&', '\\u0026'),
    (text) => text.replace(/\W/gu, (sign) => `&#${sign.codePointAt(0)};`),
    (text) => text.replace(/\W/gu, (sign) => `&#x${sign.codePointAt(0).toString(16).toUpperCase()};`),
    (text) => Buffer.from(text).toString('base64'),
  ];
  const anySecret = fc
    .string({ unit: fc.constantFrom(...Array.from('aZ09 +/%"\'<\\&=é😀\n')), minLength: 8 })
    .map((text) => `s${text}t`);
  const anyEcho = fc
    .tuple(anySecret, fc.constantFrom(...FORMS))
    .map(([secret, form]) => ({ run: runWith({ BRAID_SECRET_A: secret }), secret, echo: form(secret) }));
  const holds = (...given) => fc.assert(fc.property(...given), { seed: 1, numRuns: 100 });

  test('nothing of it is left, and the same answer gives the same mask', () =>
    holds(anyEcho, fc.string(), ({ run, secret, echo }, user) => {
      const mask = run.receive(echo);
      expect([mask, run.receive(`(${echo})`)]).toEqual([MASK, `(${mask})`]);
      expect(run.call({}).maskError(`(${echo})`)).toBe('(***)');
      for (const encoding of ['base64', 'base64url'] as const)
        expect(run.receive(Buffer.from(`${user}:${secret}!`).toString(encoding))).toContain('***{');
    }));

  test('its own origin gets back exactly what it returned, and no other origin gets anything', () =>
    holds(anyEcho, fc.jsonValue(), fc.string(), ({ run, echo }, other, text) => {
      const data = { [echo]: [other, `***${echo}${text}${echo}}`] };
      const masked = run.receive(data);
      expect(run.send(masked)).toEqual(data);
      expect(() => run.send(masked, 'away')).toThrow(REFUSED);
      expect(() => run.send([masked, run.receive(echo, 'A', 'away')])).toThrow(REFUSED);
    }));

  test('a mask that is cut, changed or taken to another run is refused', () =>
    holds(anyEcho, fc.nat(), ({ run, secret, echo }, number) => {
      const mask = run.receive(echo);
      const at = 16 + (number % (mask.length - 29));
      const edited = mask.slice(0, at) + (mask[at] === 'A' ? 'B' : 'A') + mask.slice(at + 1);
      const recoded = [mask.toLowerCase(), mask.toUpperCase(), encodeURIComponent(mask)];
      for (const text of [mask.slice(0, at), mask.slice(at), edited, ...recoded])
        expect(() => run.send(text)).toThrow(REFUSED);
      expect(() => runWith({ BRAID_SECRET_A: secret }, { id: 'other' }).send(mask)).toThrow(REFUSED);
    }));

  test("stars, and another store's masks, are ordinary text", () =>
    holds(anySecret, fc.jsonValue(), (secret, other) => {
      const env = { BRAID_SECRET_A: secret };
      const data = ['***', runWith(env, { storeKey: 'other' }).receive(secret), other];
      expect(runWith(env).send(run.receive(data), 'away')).toEqual(data);
    }));

  test('a number that holds a PIN goes back as that number', () =>
    holds(fc.integer({ min: 1, max: 999 }), fc.nat(99), (before, cents) => {
      const total = Number(`${before}4711.${cents}`);
      const mask = run.receive(total, 'PIN') as string;
      expect(run.send([mask, `$${mask}`])).toEqual([total, `$${total}`]);
    }));
});
