import {
  ExternalStorage,
  RawValue,
  StorageDriverClaim,
  type DataConverter,
  type Payload,
  type StorageDriver,
} from '@temporalio/common';
import { encodeReferencePayload } from '@temporalio/common/internal/internal-non-workflow';
import proto from '@temporalio/proto';
import { createRequire } from 'node:module';
import { treeOf } from '../engine/ids.js';
import { payloadConverter } from './payload-converter.js';

const codec = proto.temporal.api.common.v1.Payload;

/** With this, the most commands that one workflow task sends stay under Temporal's limit. */
const INLINE_BYTES = 8192;
const DRIVER_NAME = 'braid';

export interface LargeValues {
  save(tree: string, bytes: Uint8Array): Promise<string>;
  load(tree: string, hash: string): Promise<Uint8Array>;
}

async function claimFor(
  values: Pick<LargeValues, 'save'>,
  workflowId: string,
  bytes: Uint8Array,
): Promise<StorageDriverClaim> {
  const tree = treeOf(workflowId);
  return new StorageDriverClaim({ tree, hash: await values.save(tree, bytes) });
}

/** Encodes a value as the SDK would, and saves it now if it is large. The SDK then passes it on without the store. */
export async function encodeAhead(
  values: Pick<LargeValues, 'save'>,
  workflowId: string,
  value: unknown,
): Promise<RawValue> {
  const payload = payloadConverter.toPayload(value);
  const encoded = codec.encode(payload);
  if (encoded.pos < INLINE_BYTES) return RawValue.fromPayload(payload);
  const bytes = encoded.finish();
  const claim = await claimFor(values, workflowId, bytes);
  return RawValue.fromPayload(encodeReferencePayload({ driverName: DRIVER_NAME, claim, sizeBytes: bytes.length }));
}

/** Keeps large payloads out of history: it holds a reference, and the value goes with its run tree. */
export function dataConverterOver(values: LargeValues): DataConverter {
  const save = (workflowId: string, payload: Payload): Promise<StorageDriverClaim> =>
    claimFor(values, workflowId, codec.encode(payload).finish());
  const load = async ({ claimData }: StorageDriverClaim): Promise<Payload> =>
    codec.decode(await values.load(claimData['tree'] ?? '', claimData['hash'] ?? ''));
  const driver: StorageDriver = {
    name: DRIVER_NAME,
    type: 'braid.store',
    store: ({ target, limiter }, payloads) =>
      Promise.all(payloads.map((payload) => limiter.permit(payload, () => save(target?.id ?? '', payload)))),
    retrieve: ({ limiter }, claims) => Promise.all(claims.map((claim) => limiter.permit(claim, () => load(claim)))),
  };
  return {
    payloadConverterPath: createRequire(import.meta.url).resolve('#payload-converter'),
    failureConverterPath: createRequire(import.meta.url).resolve('#failure-converter'),
    externalStorage: new ExternalStorage({ drivers: [driver], payloadSizeThreshold: INLINE_BYTES }),
  };
}
