import type { ReactNode } from 'react';
import type { Problem } from '../api/request.js';
import type { Resource } from '../api/resource.js';
import { cut } from './format.js';

const FAULTS_SHOWN = 20;

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function ProblemNotice({ problem, children }: { problem?: Problem; children?: ReactNode }): ReactNode {
  if (!problem) return null;
  const faults = problem.faults.filter(({ path, line }) => path || line).slice(0, FAULTS_SHOWN);
  return (
    <div className="notice" data-tone="bad" role="alert">
      {faults.length === 0 && cut(problem.message, 2000)}
      {faults.map(({ path, line, message }, index) => (
        <p key={index}>
          {line && `Line ${line}: `}
          <code>{path}</code> {cut(message, 500)}
        </p>
      ))}
      {children}
    </div>
  );
}

/** The loading and error states of whatever is read from the API. */
export function Loaded<Data>({
  from,
  children,
}: {
  from: Resource<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  const { data, problem } = from;
  return (
    <>
      <ProblemNotice problem={problem}>{problem?.isPassing && ' Trying again…'}</ProblemNotice>
      {data !== undefined && children(data)}
      {data === undefined && !problem && (
        <p className="empty loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}
