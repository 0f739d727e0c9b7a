// The screen and its state live in the URL, as in `#pages?sort=name&page=2`, so reload and Back keep them.

import { useMemo, useSyncExternalStore } from 'react';
import { type Search, SORTS } from '../feature.js';

const MAX_PAGE = 100_000;

function subscribe(listener: () => void) {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

const useHash = () => useSyncExternalStore(subscribe, () => location.hash.slice(1));
const queryOf = (hash: string) => new URLSearchParams(hash.split('?')[1]);

export const useScreen = (): string => useHash().split('?')[0]!;

/** Typing replaces the history's entry, so that Back does not take the letters off one by one. */
function go(state: object, { replace = false } = {}): void {
  const [old, query] = [queryOf(location.hash), new URLSearchParams(state as Record<string, string>)];
  const isTyping = !!old.get('q') && old.get('q') !== query.get('q');
  history[replace || isTyping ? 'replaceState' : 'pushState'](
    null,
    '',
    `${location.hash.split('?')[0] || '#compare'}?${query}`,
  );
  dispatchEvent(new Event('hashchange'));
}

function useAddress<T>(read: (query: URLSearchParams) => T) {
  const hash = useHash();
  return [
    useMemo(() => read(queryOf(hash)), [hash, read]),
    go as (state: T, options?: { replace: boolean }) => void,
  ] as const;
}

const pageOf = (query: URLSearchParams) => Math.min(Math.max(Math.floor(Number(query.get('page'))) || 1, 1), MAX_PAGE);

const readPlace = (query: URLSearchParams): Search & { page: number } => ({
  sort: SORTS.find((sort) => sort === query.get('sort')) ?? 'votes',
  q: query.get('q') ?? '',
  page: pageOf(query),
});

function readDays(query: URLSearchParams) {
  const day = (name: string, fallback: string) => {
    const text = query.get(name) ?? '';
    return /^(199|20\d)\d-\d\d-\d\d$/.test(text) && Date.parse(text) ? text : fallback;
  };
  return { first: day('first', '2019-06-01'), last: day('last', '2021-02-28'), page: pageOf(query) };
}

export const usePlace = () => useAddress(readPlace);
export const useDays = () => useAddress(readDays);

const readHits = (query: URLSearchParams) => ({
  q: query.get('q') ?? '',
  area: query.get('area') ?? '',
  page: pageOf(query),
});
const readLink = (query: URLSearchParams): { at?: string } => ({ at: /^\d+$/.exec(query.get('at') ?? '')?.[0] });
const readPage = (query: URLSearchParams) => ({ page: pageOf(query) });

export const useHits = () => useAddress(readHits);
export const useLink = () => useAddress(readLink);
export const usePageNumber = () => useAddress(readPage);
