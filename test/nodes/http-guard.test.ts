import { afterAll, expect, test } from 'vitest';
import { addressGuard } from '../../src/nodes/http/guard.js';
import { httpNode } from '../../src/nodes/http/node.js';
import { startServer } from '../support/http-server.js';
import { failureOf, runEffect } from './run-effect.js';

const inner = await startServer();
const outer = await startServer(() => ({ status: 302, headers: { location: inner.url } }));
const { port } = new URL(inner.url);
afterAll(() => Promise.all([inner.close(), outer.close()]));

test('only public addresses pass by default', () => {
  const allows = addressGuard([]);
  const internal = `127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ::ffff:10.0.0.1 ::ffff:7f00:1 ::7f00:1 64:ff9b::a00:1 2002:7f00:1::`;
  const open = ['8.8.8.8', '172.32.0.1', '2606:4700::1111', '::ffff:8.8.8.8', '64:ff9b::808:808'];
  expect([...internal.split(/\s+/), ...open].filter((address) => allows('name', 80, address))).toEqual(open);
});

test.each([
  ['Shop.Internal', 'shop.internal', 80, '10.0.0.1', true],
  ['shop.internal', 'evil.shop.internal', 80, '10.0.0.1', false],
  ['shop.internal:80', 'shop.internal', 81, '10.0.0.1', false],
  ['http://shop.internal:81/', 'shop.internal', 81, '10.0.0.1', true],
  ['10.0.0.0/8', 'any', 80, '::ffff:10.9.9.9', true],
  ['10.0.0.0/8', 'any', 80, 'fd00::1', false],
  ['::1', 'any', 80, '::1', true],
  ['[::1]:81', 'any', 80, '::1', false],
])('allowing %s, %s:%i at %s passes: %s', (entry, host, hostPort, address, expected) => {
  expect(addressGuard([entry])(host, hostPort, address)).toBe(expected);
});

test.each(['*', '10.0.0.0/33', 'a b', 'shop:99999', ''])('%j is refused as an allowed host', (entry) => {
  expect(() => httpNode([entry])).toThrow('host:port or a CIDR');
});

test.each(['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])(
  'a local server is not reached as %s',
  async (host) => {
    const failure = await failureOf(runEffect(httpNode([]), { url: `http://${host}:${port}` }));
    expect(failure).toMatchObject({ code: 'ADDRESS_NOT_ALLOWED', traits: { transient: false, uncertain: false } });
    expect(failure.message).toContain('--allow-host');
    expect(inner.requests).toEqual([]);
  },
);

test('an allowed host cannot redirect to one that is not', async () => {
  const failure = await failureOf(runEffect(httpNode([outer.host]), { url: outer.url }));
  expect([failure.code, outer.requests.length, inner.requests.length]).toEqual(['ADDRESS_NOT_ALLOWED', 1, 0]);
});

test.each(['localhost', '127.0.0.0/8'])('allowing %s opens localhost', async (entry) => {
  const server = await startServer();
  const output = await runEffect(httpNode([entry]), { url: server.url.replace('127.0.0.1', 'localhost') });
  await server.close();
  expect(output.status_code).toBe(200);
});
