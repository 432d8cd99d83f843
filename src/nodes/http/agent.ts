import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { Agent, buildConnector, Pool, type Dispatcher } from 'undici';
import { NodeError } from '../../engine/effect.js';
import { bareHost, type Guard } from './guard.js';

/** Checks the very address that the socket will use, so a name cannot resolve one way for the check and another after it. */
function guardedConnector(origin: URL, allows: Guard): buildConnector.connector {
  const host = bareHost(origin);
  const port = Number(origin.port || (origin.protocol === 'https:' ? 443 : 80));
  const refusal = (): NodeError =>
    new NodeError(
      'ADDRESS_NOT_ALLOWED',
      `${origin.hostname} is a loopback, private or link-local address. ` +
        `To call it, start Braid with --allow-host ${origin.hostname}:${port} (or set BRAID_ALLOW_HOSTS).`,
    );
  // Node makes no lookup for a literal address.
  if (isIP(host) && !allows(host, port, host)) return (_options, done) => queueMicrotask(() => done(refusal(), null));

  const allowedOnly: LookupFunction = (name, options, done) =>
    lookup(name, { ...options, all: true }, (error, found) => {
      const allowed = error ? [] : found.filter(({ address }) => allows(host, port, address));
      const [first] = allowed;
      if (!first) done(error ?? refusal(), []);
      else done(null, options.all ? allowed : first.address, first.family);
    });
  return buildConnector({ lookup: allowedOnly });
}

export function guardedAgent(allows: Guard): Dispatcher {
  return new Agent({
    // One timeout covers the whole call, so undici's own for each phase are off.
    factory: (origin) =>
      new Pool(origin, { connect: guardedConnector(new URL(origin), allows), headersTimeout: 0, bodyTimeout: 0 }),
  });
}
