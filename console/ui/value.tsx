import { useMemo, type ReactNode } from 'react';
import { download } from './download.js';
import { excerpt } from './excerpt.js';
import { FileLinks } from './files.js';
import { count, cut } from './format.js';

const SHOWN_CHARACTERS = 10_000;

/** Text as it is, and any other value as JSON. A long one is cut, and can be downloaded whole. */
export function Value({ title, value }: { title: string; value: unknown }): ReactNode {
  const isText = typeof value === 'string';
  const { text, isCut } = useMemo(
    () =>
      isText
        ? { text: cut(value, SHOWN_CHARACTERS), isCut: value.length > SHOWN_CHARACTERS }
        : excerpt(value, SHOWN_CHARACTERS, 2),
    [value, isText],
  );
  const save = (): void =>
    download(`${title.toLowerCase()}.${isText ? 'txt' : 'json'}`, isText ? value : JSON.stringify(value));
  return (
    <figure className="value" aria-label={title}>
      <figcaption>{title}</figcaption>
      {(value ?? null) === null ? <pre className="muted">None</pre> : <pre tabIndex={0}>{text}</pre>}
      {isCut && (
        <p className="muted small">
          Cut after {count(SHOWN_CHARACTERS)} characters.{' '}
          <button className="link" onClick={save}>
            Download all
          </button>
        </p>
      )}
      <FileLinks value={value} />
    </figure>
  );
}
