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
  const pairs = Object.entries(state as Record<string, string>).filter(([, value]) => value);
  const [old, query] = [queryOf(location.hash), new URLSearchParams(pairs)];
  const isTyping = !!old.get('q') && old.get('q') !== query.get('q');
  const address = `${location.hash.split('?')[0] || '#board'}${pairs.length ? `?${query}` : ''}`;
  history[replace || isTyping ? 'replaceState' : 'pushState'](null, '', address);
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

export type Place = Search & { page: number };

const readPlace = (query: URLSearchParams): Place => ({
  sort: SORTS.find((sort) => sort === query.get('sort')) ?? 'votes',
  q: query.get('q') ?? '',
  area: query.get('area') ?? '',
  page: pageOf(query),
});

const readDays = (query: URLSearchParams) => ({
  first: query.get('first') ?? '2019-06-01',
  last: query.get('last') ?? '2021-02-28',
  page: pageOf(query),
});
const readBoard = (query: URLSearchParams) => ({
  sort: readPlace(query).sort,
  q: readPlace(query).q,
  area: query.get('area') ?? 'mathml',
  deprecated: query.get('deprecated') ?? '',
});
const readLink = (query: URLSearchParams): { at?: string } => ({ at: /^\d{1,15}$/.exec(query.get('at') ?? '')?.[0] });

export const usePlace = () => useAddress(readPlace);
export const useDays = () => useAddress(readDays);
export const useBoard = () => useAddress(readBoard);
export const useLink = () => useAddress(readLink);

/** The params of a place. Spaces around a search do not count. */
export const searchOf = ({ sort, q, area }: Place): Search => ({ sort, q: q.trim(), area });
