// Fills a source's templates in, as `src/source/template.rs` does, where that takes no unusual rule.

import { isObject } from '../base/values.js';
import type { HttpItemSource, HttpListSource, Id, Params } from '../types/index.js';
import { need } from './understood.js';

const PLACEHOLDER = /\{([a-z]\w*)\}/gi;

export type Described = Partial<HttpItemSource & HttpListSource<Params>>;

export interface Http {
  url: string;
  method: string;
  body: string | undefined;
  headers: Record<string, string>;
}

const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);

/** Whether any template of the source has this placeholder. */
export const uses = ({ url, body, headers }: Described, name: string): boolean =>
  JSON.stringify([url, body, headers]).replaceAll('*}', '}').includes(`{${name}}`);

/** Whether its requests name the page before: by a cursor, or by a row. */
export const usesToken = (source: Described): boolean =>
  ['cursor', 'lastId', 'lastScore'].some((name) => uses(source, name));

/** The request for these `values`. `ids` is how `{ids}` is spelt inside a text. */
export function fill(source: Described, values: Params, ids?: string, mayLack = false): Http {
  const valueOf = (name: string) => (need(mayLack || name in values), values[name]);
  /** Gives nothing if a value is null. */
  const text = (template: string, spell = (text: string) => text, own: Params = {}) => {
    need(!/\*\}|\{\{|\{[\w$-]*[.$\x80-\uffff-][^\s{}"]*\}|\{_/.test(template));
    // Among quotes or brackets, punctuation takes escaping.
    const isPlain = !/["'([{]|%2/.test(template.replace(PLACEHOLDER, ''));
    let isWhole: boolean | undefined;
    const filled = template.replace(PLACEHOLDER, (_, name: string) => {
      const value = own[name] ?? valueOf(name);
      need((isWhole ??= value != null) === (value != null));
      const part = (one: unknown) => {
        const own = one instanceof Date ? one.toJSON() : one;
        need(Object(own) !== own && (own === value || !`${own as Id}`.includes(',')));
        need(isPlain || !/["'()[\]{},\\]/.test(`${own as Id}`));
        return spell(`${own as Id}`);
      };
      return (name === 'ids' && ids) || [value].flat().map(part).join();
    });
    return isWhole === false ? undefined : filled;
  };
  const json = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(json).filter((member) => member !== undefined);
    if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, json(member)]));
    if (typeof value !== 'string') return value;
    return /^\{[a-z]\w*\}$/i.test(value) ? (valueOf(value.slice(1, -1)) ?? undefined) : text(value);
  };

  const [, path, query] = /^([^?]*)(?:\?(.*))?$/s.exec(source.url as string)!;
  const filled = text(path!, (part) => (need(/[^.]/.test(part)), encode(part)));
  const parameters = (query?.split('&') ?? []).flatMap((parameter) => {
    const name = /\{(\w+)\*\}/.exec(parameter)?.[1];
    need(name !== 'ids');
    const each = name ? [valueOf(name) ?? []].flat().map((value) => ({ [name]: value ?? 'null' })) : [{}];
    return each.flatMap((own) => text(parameter.replace('*}', '}'), encode, own) ?? []);
  });
  const body = source.body ? JSON.stringify(json(source.body)) : undefined;
  const headers = Object.entries(source.headers ?? {}).flatMap(([name, template]) => {
    const value = text(template);
    return value === undefined ? [] : [[name, value] as const];
  });
  need(filled);
  return {
    url: filled + (parameters.length ? `?${parameters.join('&')}` : ''),
    method: source.method ?? (body ? 'POST' : 'GET'),
    body,
    headers: { ...(body ? { 'content-type': 'application/json' } : {}), ...Object.fromEntries(headers) },
  };
}
