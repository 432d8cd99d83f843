// Loaded by path, in clients, workers and the sandbox alike.
import { DefaultFailureConverter } from '@temporalio/common';

/**
 * A failure's texts are protobuf strings. Half an emoji in one is invalid UTF-8, for which Temporal's core stops the
 * whole worker. The exact text is in the failure's details and in the store, as JSON.
 */
class WellFormedFailureConverter extends DefaultFailureConverter {
  override errorToFailure(
    ...args: Parameters<DefaultFailureConverter['errorToFailure']>
  ): ReturnType<DefaultFailureConverter['errorToFailure']> {
    const failure = super.errorToFailure(...args);
    failure.message &&= failure.message.toWellFormed();
    failure.stackTrace &&= failure.stackTrace.toWellFormed();
    const info = failure.applicationFailureInfo;
    if (info) info.type &&= info.type.toWellFormed();
    return failure;
  }
}

export const failureConverter = new WellFormedFailureConverter();
