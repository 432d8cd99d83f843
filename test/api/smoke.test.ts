import { test } from 'vitest';
import {writeFileSync} from 'node:fs';
import { useApi, send } from '../support/api.js';
const t = useApi();
test('x', async () => {
 const r = await send('GET', t.url+'/openapi.json'); writeFileSync('/tmp/api-scratch/openapi.json', JSON.stringify(r.body)); console.log(r.status, (await send('GET', t.url+'/docs')).body.slice(0,600), (await t.post('/runs', {definition:{tasks:{a:{uses:'utils/set'}}}})).status);
});
