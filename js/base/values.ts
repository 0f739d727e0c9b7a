// Looking at the app's values, and copying them.

import type { Id } from '../types/index.js';

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isId = (value: unknown): value is Id => typeof value === 'string' || Number.isSafeInteger(value);

/** What tells an item from those of all collections. */
export const itemKey = (collection: string, id: Id): string => JSON.stringify(collection) + id;

/** Such as `Object`, `Array` or `Date`. */
export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export const isResponse = (value: unknown): value is Response => tagOf(value) === 'Response';

/**
 * Freezes a value, and the plain objects and arrays in it. An instance of a class in it is left
 * alone, since its methods may keep state.
 */
export function freeze<T>(value: T): T {
  if (Object.isFrozen(value)) return value;
  for (const member of Object.values(Object.freeze(value) as object) as (object | null)[]) {
    if (typeof member === 'object' && (member?.constructor === Object || Array.isArray(member))) freeze(member);
  }
  return value;
}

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
export function plainCopy<T>(value: T, copies = new Map<unknown, unknown>(), depth = 0): T {
  if (typeof value !== 'object' || !value) return value;
  // The engine refuses an item that is this deep, so the rest need not overflow the stack.
  if (depth > 1100) return null as T;
  if (copies.has(value)) return copies.get(value) as T;
  const { toJSON } = value as { toJSON?: unknown };
  const data = (typeof toJSON === 'function' ? toJSON.call(value) : value) as Record<string, unknown>;
  if (typeof data !== 'object' || !data) return data;
  // With no prototype, `__proto__` is a key like any other.
  const copy = (Array.isArray(data) ? [] : Object.create(null)) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Array.isArray(data) ? data.keys() : Object.keys(data))
    copy[key] = plainCopy(data[key], copies, depth + 1);
  return copy as T;
}
