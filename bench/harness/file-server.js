// Gives and takes large bodies, in a process of its own.
// GET /BYTES sends that many, and GET /endless never stops. A PUT says what it took and what was last sent.
import { createHash, randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { pipeline } from 'node:stream/promises';

/** Its length is odd, so that a chunk out of place changes the hash. */
const BLOCK = randomBytes(2 ** 20 + 1);
let sent;

function* blocks(size) {
  const hash = createHash('sha1');
  for (let left = size; left > 0; left -= BLOCK.length) {
    const block = BLOCK.subarray(0, Math.min(left, BLOCK.length));
    hash.update(block);
    yield block;
  }
  sent = hash.digest('hex');
}

async function answer(request, response) {
  if (request.method === 'GET') {
    const size = request.url === '/endless' ? Infinity : Number(request.url.slice(1));
    response.writeHead(200, size === Infinity ? {} : { 'content-length': size });
    return pipeline(blocks(size), response);
  }
  const hash = createHash('sha1');
  for await (const piece of request) hash.update(piece);
  response.setHeader('content-type', 'application/json').end(JSON.stringify({ sent, taken: hash.digest('hex') }));
}

const server = createServer({ requestTimeout: 0 }, (request, response) => {
  answer(request, response).catch(() => response.destroy());
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
