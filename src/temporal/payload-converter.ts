// Loaded by path, in clients, workers and the sandbox alike.
import {
  BinaryPayloadConverter,
  CompositePayloadConverter,
  JsonPayloadConverter,
  UndefinedPayloadConverter,
  type Payload,
} from '@temporalio/common';

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const metadata = { encoding: encoder.encode('json/plain') };

/**
 * The SDK's own format. The SDK turns text into UTF-8 and back in JavaScript, so slowly that a run with a few large
 * values could not be replayed within Temporal's time limits.
 */
class NativeJsonConverter extends JsonPayloadConverter {
  override toPayload(value: unknown): Payload {
    return { metadata: { ...metadata }, data: encoder.encode(JSON.stringify(value)) };
  }

  override fromPayload<Value>({ data }: Payload): Value {
    return JSON.parse(decoder.decode(data ?? undefined)) as Value;
  }
}

export const payloadConverter = new CompositePayloadConverter(
  new UndefinedPayloadConverter(),
  new BinaryPayloadConverter(),
  new NativeJsonConverter(),
);
