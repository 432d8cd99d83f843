import { signal } from './signal.js';

type Query = Record<string, string | number | null | undefined>;

const hash = signal(location.hash);
addEventListener('hashchange', () => hash.set(location.hash));

/** A path for the API or for a link. Every part is escaped, and a blank query value is left out. */
export function pathOf(parts: (string | number)[], query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const path = parts.map((part) => encodeURIComponent(part)).join('/');
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export function linkTo(parts: (string | number)[], query?: Query): string {
  return `#/${pathOf(parts, query)}`;
}

function partsOf(path: string): string[] {
  try {
    return path.split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return [path];
  }
}

interface Route {
  parts: string[];
  query: Record<string, string | undefined>;
  /** Changes the query in place, so that a reload or a shared link shows the same. */
  change: (query: Query) => void;
}

export function useRoute(): Route {
  const [, path = '', search] = /^#\/([^?]*)(.*)$/.exec(hash.use()) ?? [];
  const parts = partsOf(path);
  const query = Object.fromEntries(new URLSearchParams(search));
  return { parts, query, change: (changes) => location.replace(linkTo(parts, { ...query, ...changes })) };
}
