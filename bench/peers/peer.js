import { request } from 'undici';

/** One step. With undici, as Braid does, and not the slower `fetch`. */
export async function post(item, previous) {
  const headers = { 'content-type': 'application/json' };
  const answer = await request(process.argv[2], { method: 'POST', headers, body: JSON.stringify({ item, previous }) });
  return (await answer.body.json()).calls;
}

/** Does the work that the benchmark asks for. A failure ends the process. */
export function serve(works) {
  process.on(
    'message',
    ({ id, work, argument }) => void works[work].call(undefined, argument).then(() => process.send(id)),
  );
  process.on('disconnect', () => process.exit());
  process.on('SIGTERM', () => process.exit());
  process.send('ready');
}
