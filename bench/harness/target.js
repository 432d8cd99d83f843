// The server that every step calls, in a process of its own. It counts the POSTs, and answers any GET with the count.
import { createServer } from 'node:http';

let calls = 0;
const server = createServer((request, response) => {
  request.resume().on('end', () => {
    if (request.method === 'POST') calls++;
    response.setHeader('content-type', 'application/json').end(`{"calls":${calls}}`);
  });
});
server.keepAliveTimeout = 600_000;
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
