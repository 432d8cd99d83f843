import { executeChild, proxyActivities } from '@temporalio/workflow';
import { AT_ONCE, ITEM_STEPS } from './work.js';

const { post } = proxyActivities({ startToCloseTimeout: '1m' });

export async function steps(item, count) {
  let previous = 0;
  for (let step = 0; step < count; step++) previous = await post(item, previous);
  return previous;
}

export async function batch(count) {
  const results = [];
  let next = 0;
  const lane = async () => {
    for (let item = next++; item < count; item = next++)
      results[item] = await executeChild(steps, { args: [item, ITEM_STEPS] });
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return results;
}
