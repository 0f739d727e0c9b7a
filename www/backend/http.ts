// Reading a request, and refusing it.

import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';

export const MAX_ROWS = 500;

export function refuse(status: number, message: string): never {
  throw Object.assign(new Error(message), { status });
}

export function count(query: URLSearchParams, name: string, fallback: number): number {
  const text = query.get(name) ?? String(fallback);
  return /^\d+$/.test(text) ? +text : refuse(400, `${name} must be a whole number`);
}

export const limitOf = (query: URLSearchParams): number => Math.min(count(query, 'limit', 20), MAX_ROWS);

/** The rows that `offset` and `limit` ask for. */
export function pageOf<T>(all: T[], query: URLSearchParams): T[] {
  const offset = count(query, 'offset', 0);
  return all.slice(offset, offset + limitOf(query));
}

export const bodyOf = async (request: IncomingMessage) =>
  Object(await json(request).catch(() => refuse(400, 'the body must be JSON'))) as Record<string, unknown>;
