import { isId } from './values.js';

/**
 * Whether JSON text may hold an integer beyond 2^53. The first test is quick. The second passes over
 * long fractions, and most digits in strings.
 */
export const mayBeWide = (text: string): boolean => /\d{16}/.test(text) && /(^|[:,[\s-])\d{16}/.test(text);

/** A string, or a number, in JSON text. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MAX_BODY_LENGTH = 65_536;

/**
 * Parses JSON, with each integer beyond 2^53 as a string. `wide` gets those as its keys, so that
 * requests can spell them as numbers again.
 */
export function parseExact(text: string, wide: Record<string, true> = {}): unknown {
  const quote = (token: string) => {
    if (!/^-?\d{16,}$/.test(token) || Number.isSafeInteger(+token)) return token;
    wide[token] = true;
    return `"${token}"`;
  };
  // The text as it came is parsed first, so that an error has the right position.
  const value: unknown = JSON.parse(text);
  return mayBeWide(text) ? JSON.parse(text.replace(TOKEN, quote)) : value;
}

/** What an error carries of a reply. */
export function bodyOf(text = ''): unknown {
  if (text.length > MAX_BODY_LENGTH) return text.slice(0, MAX_BODY_LENGTH);
  try {
    return parseExact(text);
  } catch {
    return text || undefined;
  }
}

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

/** All the values at a dotted path, through any arrays. */
export function valuesAt(root: unknown, path: string): unknown[] {
  const [found, dot] = [valueAt(root, path), path.indexOf('.')];
  if (found !== undefined) return [found].flat(Infinity);
  if (Array.isArray(root)) return root.flatMap((element) => valuesAt(element, path));
  return dot < 0 ? [] : valuesAt(valueAt(root, path.slice(0, dot)), path.slice(dot + 1));
}

/** The ID of an item. That of several fields is the JSON text of their values. */
export function idAt(item: unknown, idField: string | readonly string[] = 'id'): unknown {
  if (typeof idField === 'string') return valueAt(item, idField);
  const values = idField.map((path) => valueAt(item, path));
  return values.every(isId) ? JSON.stringify(values) : undefined;
}
