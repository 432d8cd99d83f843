import { useMemo, useState, type ReactNode } from 'react';
import { filesIn, type FileValue } from '../../src/values/file.js';
import { problemOf, request, type Problem } from '../api/request.js';
import { download } from './download.js';
import { count, cut } from './format.js';
import { ProblemNotice } from './states.js';

const FILES_SHOWN = 50;

function FileLink({ file: { id, name, size } }: { file: FileValue }): ReactNode {
  const [{ isBusy, problem }, setState] = useState<{ isBusy?: boolean; problem?: Problem }>({});
  // A plain link could not send the key.
  async function save(): Promise<void> {
    if (isBusy) return;
    setState({ isBusy: true });
    try {
      download(name, await (await request(`files/${id}`, {})).blob());
      setState({});
    } catch (error) {
      setState({ problem: problemOf(error) });
    }
  }
  return (
    <div className="muted small">
      <button className="link" aria-disabled={isBusy} onClick={() => void save()}>
        Download {cut(name, 100)}
      </button>{' '}
      {count(size)} bytes
      <ProblemNotice problem={problem} />
    </div>
  );
}

/** A download button for each of the first files in a value. */
export function FileLinks({ value }: { value: unknown }): ReactNode {
  const files = useMemo(() => [...new Map(filesIn(value).map((file) => [file.id, file])).values()], [value]);
  return files.slice(0, FILES_SHOWN).map((file) => <FileLink key={file.id} file={file} />);
}
