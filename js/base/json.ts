import { isId } from './values.js';

/**
 * Whether JSON text may hold an integer beyond 2^53. The first test is quick. The second passes over
 * long fractions, and most digits in strings.
 */
export const mayBeWide = (text: string): boolean => /\d{16}/.test(text) && /(^|[:,[\s-])\d{16}/.test(text);

/** The value at a dotted path. As in `src/source/path.rs`, a key may itself hold dots. */
export function valueAt(root: unknown, path: string): unknown {
  let value = root;
  let key = '';
  for (const part of path ? path.split('.') : []) {
    key += part;
    const name = key === '-1' && Array.isArray(value) ? value.length - 1 : key;
    if (typeof value === 'object' && value && Object.hasOwn(value, name))
      [value, key] = [(value as Record<string, unknown>)[name], ''];
    else key += '.';
  }
  return key ? undefined : value;
}

/** The ID of an item. That of several fields is the JSON text of their values. */
export function idAt(item: unknown, idField: string | readonly string[] = 'id'): unknown {
  if (typeof idField === 'string') return valueAt(item, idField);
  const values = idField.map((path) => valueAt(item, path));
  return values.every(isId) ? JSON.stringify(values) : undefined;
}
