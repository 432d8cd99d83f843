import { ExternalStorage, StorageDriverClaim, type DataConverter, type StorageDriver } from '@temporalio/common';
import proto from '@temporalio/proto';
import { treeOf } from '../engine/ids.js';

const { Payload } = proto.temporal.api.common.v1;

/** With this, the most commands that one workflow task sends stay under Temporal's limit. */
const INLINE_BYTES = 8192;

export interface LargeValues {
  save(tree: string, bytes: Uint8Array): Promise<string>;
  load(tree: string, hash: string): Promise<Uint8Array>;
}

/** Keeps large payloads out of history: it holds a reference, and the value goes with its run tree. */
export function dataConverterOver(values: LargeValues): DataConverter {
  const driver: StorageDriver = {
    name: 'braid',
    type: 'braid.store',
    store({ target }, payloads) {
      const tree = treeOf(target?.id ?? '');
      return Promise.all(
        payloads.map(
          async (payload) =>
            new StorageDriverClaim({ tree, hash: await values.save(tree, Payload.encode(payload).finish()) }),
        ),
      );
    },
    retrieve: (_context, claims) =>
      Promise.all(
        claims.map(async ({ claimData }) =>
          Payload.decode(await values.load(claimData['tree'] ?? '', claimData['hash'] ?? '')),
        ),
      ),
  };
  return { externalStorage: new ExternalStorage({ drivers: [driver], payloadSizeThreshold: INLINE_BYTES }) };
}
