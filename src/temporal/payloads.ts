import {
  ExternalStorage,
  StorageDriverClaim,
  type DataConverter,
  type Payload,
  type StorageDriver,
} from '@temporalio/common';
import proto from '@temporalio/proto';
import { createRequire } from 'node:module';
import { treeOf } from '../engine/ids.js';

const codec = proto.temporal.api.common.v1.Payload;

/** With this, the most commands that one workflow task sends stay under Temporal's limit. */
const INLINE_BYTES = 8192;

export interface LargeValues {
  save(tree: string, bytes: Uint8Array): Promise<string>;
  load(tree: string, hash: string): Promise<Uint8Array>;
}

/** Keeps large payloads out of history: it holds a reference, and the value goes with its run tree. */
export function dataConverterOver(values: LargeValues): DataConverter {
  const save = async (tree: string, payload: Payload): Promise<StorageDriverClaim> =>
    new StorageDriverClaim({ tree, hash: await values.save(tree, codec.encode(payload).finish()) });
  const load = async ({ claimData }: StorageDriverClaim): Promise<Payload> =>
    codec.decode(await values.load(claimData['tree'] ?? '', claimData['hash'] ?? ''));
  const driver: StorageDriver = {
    name: 'braid',
    type: 'braid.store',
    store: ({ target, limiter }, payloads) =>
      Promise.all(payloads.map((payload) => limiter.permit(payload, () => save(treeOf(target?.id ?? ''), payload)))),
    retrieve: ({ limiter }, claims) => Promise.all(claims.map((claim) => limiter.permit(claim, () => load(claim)))),
  };
  return {
    payloadConverterPath: createRequire(import.meta.url).resolve('#payload-converter'),
    failureConverterPath: createRequire(import.meta.url).resolve('#failure-converter'),
    externalStorage: new ExternalStorage({ drivers: [driver], payloadSizeThreshold: INLINE_BYTES }),
  };
}
