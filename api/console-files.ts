import { fastifyStatic } from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import { createRequire } from 'node:module';
import { dirname, join, posix } from 'node:path';

/** A page loads only Braid's own files, and no other site can frame it to steal a click on its buttons. */
export function pageHeaders(...allowed: string[]): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "style-src 'self'",
    "img-src 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ];
  return {
    'content-security-policy': [...policy, ...allowed].join('; '),
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
  };
}

const HEADERS = pageHeaders(
  "script-src 'self'",
  "connect-src 'self'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
);

/** Serves the console at `/`. Its files hold no data, so they need no key. */
export async function serveConsole(fastify: FastifyInstance): Promise<void> {
  const root = join(dirname(createRequire(import.meta.url).resolve('braidflow/package.json')), 'dist/console');
  await fastify.register(async (scope) => {
    scope.addHook('onRequest', async (_request, reply) => void reply.headers(HEADERS));
    await scope.register(fastifyStatic, { root: join(root, 'assets'), prefix: '/assets/' });
    scope.get('/', (request, reply) => {
      const [path = ''] = request.originalUrl.split('?');
      // Mounted at `/braid`, the page's relative URLs need the slash after it.
      return path.endsWith('/') ? reply.sendFile('index.html', root) : reply.redirect(`./${posix.basename(path)}/`);
    });
  });
}
