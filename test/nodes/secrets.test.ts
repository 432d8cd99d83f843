import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secrets } from '../../src/secrets/secrets.js';

const TOKEN = 'tok_a/b+c "é" 42';
const secrets = new Secrets({
  BRAID_SECRET_TOKEN: TOKEN,
  BRAID_SECRET_PIN: '4711',
  OPENAI_API_KEY: 'sk-123456789',
  HOME: '/home/somebody',
});
const using = (secret: string, ...path: (string | number)[]) => [{ path, parts: ['Bearer ', { secret }] }];

test('filling leaves the original without the secret', () => {
  const input = { list: [0, { auth: null }], other: 1 };
  expect(secrets.fill(input, using('PIN', 'list', 1, 'auth'))).toEqual({
    list: [0, { auth: 'Bearer 4711' }],
    other: 1,
  });
  expect(input.list[1]).toEqual({ auth: null });
});

test('a secret that is not set names its variable', () => {
  expect(() => secrets.fill({}, using('OTHER', 'a'))).toThrow('BRAID_SECRET_OTHER');
});

test('long secrets and keys are masked everywhere, short ones only where they were used', () => {
  const value = { [TOKEN]: ['key sk-123456789', 4711, '/home/somebody', null] };
  expect(secrets.mask(value, [])).toEqual({ '***': ['key ***', 4711, '/home/somebody', null] });
  expect(secrets.mask(value, using('PIN'))).toEqual({ '***': ['key ***', '***', '/home/somebody', null] });
});

test('the start of a secret is masked in a message that was cut short', () => {
  expect(secrets.maskError({ message: 'Unexpected token in "tok_a/b+c "...' }, [])).toEqual({
    message: 'Unexpected token in "***"...',
  });
});

test('a secret of any length is masked', () => {
  const pem = Array.from({ length: 200 }, (_, line) => btoa(`line ${line} ÿþ of a private key, long enough`)).join(
    '\n',
  );
  expect(new Secrets({ BRAID_SECRET_PEM: `${pem}\n` }).mask(JSON.stringify(pem), [])).toBe('"***"');
});

test('no usual encoding of a secret gets through', () => {
  const anySecret = fc
    .string({ unit: fc.constantFrom(...Array.from('aZ09 +/%"\\&=é😀\n')), minLength: 8 })
    .map((text) => `s${text}t`);
  const property = fc.property(anySecret, fc.string(), (secret, user) => {
    const mask = (text: string) => new Secrets({ BRAID_SECRET_A: secret }).mask(text, []);
    const form = new URLSearchParams({ a: secret }).toString().slice(2);
    for (const text of [
      secret,
      encodeURIComponent(secret),
      encodeURI(secret),
      form,
      JSON.stringify(secret).slice(1, -1),
    ]) {
      expect(mask(`<${text}>`)).toBe('<***>');
    }
    for (const encoding of ['base64', 'base64url'] as const) {
      expect(mask(Buffer.from(`${user}:${secret}!`).toString(encoding))).toContain('***');
    }
  });
  fc.assert(property, { seed: 1 });
});
