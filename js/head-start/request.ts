// The first requests of a view, for plain sources. `src/source/` makes the same ones, and all others.

import type { Definition, Spec } from '../base/spec.js';
import { isObject } from '../base/values.js';
import type { HttpItemSource, HttpListSource, Id, Params } from '../types/index.js';

/** A window asks for whole multiples of this many rows. */
const WINDOW_STEP = 25;
const MAX_BATCH = 100;
const PLACEHOLDER = /\{([a-z]\w*)\}/gi;

type ListSource = Definition['options']['ids' | 'pages'];
export type Paging = 'offset' | 'numbered' | 'cursor' | 'all';

/** Whether only its URL has to be filled in. */
const isPlainGet = ({ method = 'GET', body, headers = {} }: HttpItemSource | HttpListSource<Params>) =>
  method === 'GET' && !body && !/[{}]/.test(Object.values(headers).join());

/** How a source is paged, unless that is unusual or cannot work. */
function pagingOf(source: NonNullable<ListSource>, url: string, declared: Paging = 'offset'): Paging | undefined {
  if (typeof source === 'function') return declared;
  const uses = (name: string) => url.includes(`{${name}}`);
  if (!isPlainGet(source)) return undefined;
  if (uses('cursor')) return source.next ? 'cursor' : undefined;
  if (uses('lastId') || uses('lastScore')) return 'cursor';
  if (uses('offset')) return 'offset';
  if (uses('page')) return 'numbered';
  return source.next ? 'cursor' : uses('limit') ? undefined : 'all';
}

/** `url` with every placeholder filled in, unless one needs more than the simple rules. */
function fill(url: string, values: Params) {
  if (/[{}#]/.test(url.replace(PLACEHOLDER, ''))) return undefined;
  let isPlain = true;
  const spell = (template: string, isPath: boolean) => {
    let isDropped = false;
    const text = template.replace(PLACEHOLDER, (_, name: string) => {
      const value = values[name];
      isDropped ||= value == null;
      isPlain &&= Object.hasOwn(values, name) && !isObject(value) && (!Array.isArray(value) || name === 'ids');
      isPlain &&= !isPath || (value != null && !/^\.*$/.test(`${value as Id}`));
      const encode = (part: unknown) =>
        encodeURIComponent(part as Id).replace(
          /[!'()*]/g,
          (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
        );
      return [value].flat().map(encode).join();
    });
    return isDropped ? [] : [text];
  };
  const [, path, query] = /^([^?]*)(?:\?(.*))?$/s.exec(url)!;
  const parameters = query?.split('&').flatMap((parameter) => spell(parameter, false)) ?? [];
  const filled = spell(path!, true).join() + (parameters.length ? `?${parameters.join('&')}` : '');
  return isPlain ? filled : undefined;
}

export interface PagePlan {
  source: NonNullable<ListSource>;
  /** None for a function. */
  url?: string;
  paging: Paging;
  limit: number;
  /** Whether the request says how many rows it wants. */
  isSized: boolean;
  whole: boolean;
}

/** The first request of a list's view, in a cache that holds nothing. */
export function planPage({ kind, start, count, query }: Spec, { options }: Definition): PagePlan | undefined {
  const described = (['pages', 'ids'] as const).flatMap((key) => {
    const source = options[key];
    if (!source) return [];
    const url = query![`${key}Url`] ?? (typeof source === 'object' ? (source.url as string) : '');
    return { source, url, paging: pagingOf(source, url, options.paging), whole: key === 'pages' };
  });
  if (start || !count || options.bucket || !described[0]) return undefined;
  const { source, url, paging, whole } = described[0];
  if (!paging || described.some((other) => other.paging !== paging)) return undefined;
  const step = kind === 'window' && paging === 'offset' ? Math.min(count, WINDOW_STEP) : 1;
  const limit = Math.ceil(count / step) * step;
  if (typeof source === 'function') return { source, paging, limit, isSized: true, whole };

  const isSized = url.includes('{limit}');
  const first = { offset: 0, limit, page: source.firstPage ?? 1, cursor: null, lastId: null, lastScore: null };
  const filled = fill(url, { ...query!.params, ids: {}, ...first });
  const isCapped = source.maxLimit !== undefined && (source.maxLimit < limit || !isSized);
  return filled === undefined || isCapped ? undefined : { source, url: filled, paging, limit, isSized, whole };
}

/** The request for a batch of items, if it is plain and they fit in one. A function has no URL. */
export function planItems({ engineOptions: { items: source } }: Definition, ids: Id[]) {
  if (!source || ids.length > ((source as HttpItemSource).maxBatch ?? MAX_BATCH)) return undefined;
  if (typeof source === 'function') return { source };
  const { url: template, each, join, maxUrlLength = 2000 } = source;
  const isPlain = isPlainGet(source) && /\?.*=\{ids\}(&|$)/.test(template as string) && !each && join === undefined;
  const url = isPlain && !/[,()[\]"']/.test(ids.join(' ')) && fill(template as string, { ids, count: ids.length });
  // A browser would make other characters longer.
  return url && url.length <= maxUrlLength && !/[^!#-&(-;=?-~]/.test(url) ? { source, url } : undefined;
}
