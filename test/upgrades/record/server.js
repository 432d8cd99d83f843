// The one server that recorded runs call: a model, and a shop for `tools/http`.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const SECRETS = { BRAID_SECRET_TOKEN: 'the-token-of-the-shop' };

/** The model calls each of its tools once, one in each reply, and then answers. */
function replyTo({ messages, tools = [], response_format }) {
  const index = messages.filter(({ role }) => role === 'tool').length;
  const name = tools[index]?.function.name;
  const message = name
    ? { tool_calls: [{ id: `call-${index + 1}`, type: 'function', function: { name, arguments: '{}' } }] }
    : { content: response_format ? '{"found":true}' : 'Found.' };
  const choice = { message: { role: 'assistant', ...message }, finish_reason: name ? 'tool_calls' : 'stop' };
  return { choices: [choice], usage: { prompt_tokens: 9, completion_tokens: 3 } };
}

/** `/status/N` answers with that status. `env` has the settings that a worker needs: the model and a secret. */
export async function startServer() {
  const server = createServer((request, response) => {
    void text(request).then((sent) => {
      const { url: path } = request;
      response.writeHead(Number(/^\/status\/(\d+)/.exec(path)?.[1] ?? 200), { 'content-type': 'application/json' });
      response.end(JSON.stringify(path.startsWith('/v1/') ? replyTo(JSON.parse(sent)) : { path, sent }));
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, env: { ...SECRETS, OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'the-key-of-the-model' } };
}
