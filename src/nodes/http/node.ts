import type { Dispatcher } from 'undici';
import { defineNode, NodeError, type EffectContext, type EffectNode } from '../../engine/effect.js';
import { bodyOf, decompressed } from './body.js';
import { Call, type Response } from './call.js';
import { httpInput, httpOutput, type HttpInput, type HttpOutput } from './contract.js';
import { callFailure, isOk, statusFailure } from './failure.js';
import { addressGuard } from './guard.js';
import { isRedirect, redirected } from './redirect.js';
import { firstRequest, webUrl } from './request.js';

const MAX_REDIRECTS = 10;

async function callHttp(agent: Dispatcher, input: HttpInput, context: EffectContext): Promise<HttpOutput> {
  let request = firstRequest(input, context.idempotencyKey);
  const call = new Call(agent, context, input.timeout_seconds);
  let response: Response;
  let acted = false;
  try {
    for (let redirects = 0; ; redirects++) {
      response = await call.send(request);
      const location = response.headers['location'];
      if (!input.follow_redirects || !isRedirect(response.status) || location === undefined) break;
      if (redirects === MAX_REDIRECTS) throw new NodeError('BAD_REDIRECT', `It redirects over ${MAX_REDIRECTS} times.`);
      request = redirected(request, response.status, location, context.holdsSecret);
      context.movedTo(request.url.origin);
      acted = request.method !== input.method;
    }
    const encoding = response.headers['content-encoding'];
    if (encoding) response.bytes = await decompressed(response.bytes, encoding);
  } catch (error) {
    throw callFailure(input, error, acted || call.sent);
  } finally {
    call.close();
  }
  const output = { status_code: response.status, headers: response.headers, ...bodyOf(response, input.parse_body) };
  if (!isOk(response.status, input.ok_statuses)) throw statusFailure(input, output, response.bytes.length, acted);
  return output;
}

export function httpNode(allowHosts: readonly string[]): EffectNode {
  const guard = addressGuard(allowHosts);
  let agent: Promise<Dispatcher> | undefined;
  return defineNode({
    type: 'tools/http',
    description: 'Calls an HTTP endpoint. A POST or PATCH carries an Idempotency-Key.',
    tuningInputs: ['timeout_seconds'],
    input: httpInput,
    output: httpOutput,
    originOf: ({ url }) => webUrl(url)?.origin,
    async run(input, context) {
      agent ??= import('./agent.js').then(({ guardedAgent }) => guardedAgent(guard));
      return callHttp(await agent, input, context);
    },
  });
}
