import { useEffect, useRef, type ReactNode } from 'react';

interface Props {
  title: string;
  /** Links to where this page lies. */
  above?: ReactNode;
  status?: ReactNode;
  /** The page's buttons. */
  children?: ReactNode;
}

export function Heading({ title, above, status, children }: Props): ReactNode {
  const heading = useRef<HTMLHeadingElement>(null);
  // No page is loaded on a hash route, so the keyboard and a screen reader are taken to the new one by hand.
  useEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <header className="heading">
      <title>{`${title} · Braid`}</title>
      {above && (
        <nav className="crumbs" aria-label="Breadcrumb">
          {above}
        </nav>
      )}
      <h1 ref={heading} tabIndex={-1}>
        {title}
      </h1>
      {status}
      <div className="actions">{children}</div>
    </header>
  );
}
