// Looking at the app's values, and copying them.

import type { Id } from '../types/index.js';

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isId = (value: unknown): value is Id => typeof value === 'string' || Number.isSafeInteger(value);

/** Such as `Object`, `Array` or `Date`. */
export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export const sameArray = (a: readonly unknown[] = [], b: readonly unknown[] = []): boolean =>
  a.length === b.length && a.every((value, index) => value === b[index]);

/** A value in an error message. */
export function show(value: unknown): string {
  try {
    if (typeof value === 'string') return JSON.stringify(value.slice(0, 100));
    return Object(value) === value && !(value instanceof Error) ? `[object ${tagOf(value)}]` : String(value);
  } catch {
    return 'a value that cannot be read';
  }
}

/**
 * A deep copy made of plain objects. The engine is only given such copies, because a getter or a
 * Proxy would run the app's code in the middle of the engine's. Unlike a trip through JSON, this
 * keeps functions, `undefined` and infinities. It throws what reading `value` throws.
 */
export function plainCopy<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (typeof value !== 'object' || !value) return value;
  if (copies.has(value)) return copies.get(value) as T;
  const { toJSON } = value as { toJSON?: unknown };
  const data = (typeof toJSON === 'function' ? toJSON.call(value) : value) as Record<string, unknown>;
  if (typeof data !== 'object' || !data) return data;
  // With no prototype, `__proto__` is a key like any other.
  const copy = (Array.isArray(data) ? [] : Object.create(null)) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Object.keys(data)) copy[key] = plainCopy(data[key], copies);
  return copy as T;
}
