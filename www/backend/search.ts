// The search route: hits with a highlight each, and facets for them all.

import type { Facets, Highlight } from '../feature.js';
import { pageOf } from './http.js';
import type { Store } from './store.js';

export function search(store: Store, query: URLSearchParams) {
  const [text, only] = [query.get('q')?.toLowerCase() ?? '', query.get('area')];
  const facets: Facets = {};
  const hits = store.sorted('name')!.flatMap(({ id, version, name, area, note }) => {
    const line = note ? `${name}: ${note}` : name;
    const at = line.toLowerCase().indexOf(text);
    if (at < 0) return [];
    facets[area] = (facets[area] ?? 0) + 1;
    const highlight: Highlight = [line.slice(0, at), line.slice(at, at + text.length), line.slice(at + text.length)];
    return only && only !== area ? [] : { id, version, highlight };
  });
  return { hits: pageOf(hits, query), total: hits.length, facets };
}
