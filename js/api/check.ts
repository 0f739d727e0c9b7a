// Options are checked here and not in Rust, because a wrong one must throw before the engine loads.

import { PagefillError } from '../base/error.js';
import { INSPECT } from '../base/inspect.js';
import { isId, isObject, plainCopy, show, tagOf } from '../base/values.js';
import type { Id } from '../types/index.js';

/** A test, and what it wants in words; or a function that throws by itself. */
type Check = [test: (value: unknown, where: string) => unknown, wanted: string];
type Checks = Record<string, Check>;

export function refuse(message: string, code: 'config' | 'limit' = 'config'): never {
  throw new PagefillError(code, message);
}

export function check(value: unknown, where: string, [test, wanted]: Check): void {
  if (!test(value, where)) refuse(`${where} must be ${wanted}; got ${show(value)}`);
}

const type = (name: string): Check => [(value) => typeof value === name, `a ${name}`];
const oneOf = (...values: unknown[]): Check => [(value) => values.includes(value), `one of ${values.join(', ')}`];
const either = (a: Check, b: Check): Check => [
  (value, where) => a[0](value, where) || b[0](value, where),
  `${a[1]} or ${b[1]}`,
];
const whole = (least: number): Check => [
  (value) => Number.isSafeInteger(value) && (value as number) >= least,
  `a whole number from ${least}`,
];

/** An object that has nothing but these options. */
const shape = (checks: Checks, ...required: string[]): Check => [
  (options, where) => {
    if (!isObject(options)) return false;
    for (const key of [...required, ...Object.keys(options)]) {
      if (!Object.hasOwn(checks, key)) {
        refuse(`${where} has no option "${key}"; it takes ${Object.keys(checks).join(', ')}`);
      }
      if (options[key] !== undefined || required.includes(key)) check(options[key], `${where}.${key}`, checks[key]!);
    }
    return true;
  },
  'an object',
];

const text = type('string');
const flag = type('boolean');
export const callable = type('function');
export const array: Check = [Array.isArray, 'an array'];
export const name: Check = [(value) => typeof value === 'string' && value, 'a string that is not empty'];
export const scope = either(text, [(value) => value === null, 'null']);
export const object: Check = [isObject, 'an object'];
export const changes = either(array, object);
const anything: Check = [() => true, ''];
const amount: Check = [(value) => typeof value === 'number' && value >= 0, 'a number from 0'];
const token: Check = [(value) => typeof value === 'string' && /^[\w!#$%&'*+.^`|~-]+$/.test(value), 'an HTTP token'];
const statuses: Check = [(value) => Array.isArray(value) && value.every(Number.isInteger), 'an array of statuses'];
const key: Check = [
  (value) => [value].flat().length && [value].flat().every((path) => typeof path === 'string'),
  'a path, or an array of paths',
];
export const id: Check = [isId, 'a string or an exact integer'];
const test = shape({ path: text, equals: anything }, 'path');
const arrayOf = (one: Check): Check => [
  (all, where) => Array.isArray(all) && all.every((own) => one[0](own, where)),
  `an array, each ${one[1]}`,
];
const collection: Check = [(value) => INSPECT in Object(value), 'a collection'];
const locator = either(text, shape({ header: token }, 'header'));
const between = (least: number, most: number): Check => [
  (value, where) =>
    whole(least)[0](value, where) &&
    ((value as number) <= most || refuse(`${where} is above ${most.toLocaleString('en')}`, 'limit')),
  whole(least)[1],
];

const rows = (least: number) => between(least, 10_000);

const freshness = {
  staleTime: amount,
  maxAge: amount,
  minRefreshInterval: amount,
  refetchInterval: either(amount, [(value) => value === false, 'false']),
  persist: flag,
  readAhead: between(0, 100),
};

const source = (checks: Checks) =>
  either(
    callable,
    shape(
      {
        url: either(name, callable),
        method: token,
        body: [(value, where) => typeof value === 'object' && (copyJson(value, where), true), 'an object or an array'],
        headers: [
          (value, where) =>
            isObject(value) &&
            Object.entries(value).every(([key, value]) => token[0](key, where) && text[0](value, where)),
          'an object of header names and strings',
        ],
        path: text,
        ok: either(test, arrayOf(test)),
        omitsEmpty: flag,
        idField: key,
        unwrap: text,
        also: arrayOf(shape({ into: collection, path: text, where: test, whole: flag }, 'into', 'path')),
        ...checks,
      },
      'url',
    ),
  );

const listSource = source({
  total: locator,
  next: locator,
  hasMore: text,
  previous: locator,
  hasPrevious: text,
  meta: text,
  entryMeta: text,
  keepOrigin: flag,
  firstPage: whole(0),
  firstCursor: either(text, type('number')),
  reversed: either(flag, shape({ next: name, previous: name }, 'next', 'previous')),
  maxLimit: whole(1),
  endStatus: statuses,
});

export const cacheOptions = shape(
  {
    name,
    scope,
    buster: text,
    active: flag,
    headers: either(object, callable),
    credentials: oneOf('omit', 'same-origin', 'include'),
    fetch: callable,
    onUnauthorized: callable,
    ...freshness,
    refetchOnFocus: flag,
    refetchOnReconnect: flag,
    retry: amount,
    timeout: [(value) => typeof value === 'number' && value > 0, 'a number above 0'],
    maxMemoryBytes: amount,
    maxDiskBytes: amount,
    wasm: either(name, object),
  },
  'name',
);

export const collectionOptions = shape({
  items: source({
    each: text,
    join: text,
    maxBatch: whole(1),
    maxUrlLength: whole(1),
    concurrency: whole(1),
    missing: test,
    missingStatus: statuses,
  }),
  idField: [(value, where) => value && key[0](value, where), key[1]],
  changesWith: object,
  embeds: object,
  versionField: name,
  parse: callable,
  replicaLag: amount,
  trustVersionFor: amount,
  ...freshness,
});

export const listOptions = shape({
  ids: listSource,
  pages: listSource,
  since: listSource,
  within: shape({ list: object, params: callable }, 'list'),
  paging: oneOf('offset', 'cursor', 'all'),
  scoreField: name,
  order: oneOf('asc', 'desc'),
  bucket: oneOf('hour', 'day', 'month', 'year'),
  bucketStaleTime: amount,
  rule: callable,
  merge: shape({ list: object, over: callable }, 'list', 'over'),
  ...freshness,
});

const initialData = shape(
  { items: array, total: whole(0), next: anything, updatedAt: amount, meta: anything, entryMeta: array },
  'items',
);
export const viewOptions = shape({ initialData });
export const newRows = oneOf('hold', 'show');
export const feedOptions = shape({ size: rows(1), around: id, maxRows: whole(1), newRows, initialData });
export const pageOptions = shape({ page: whole(1), size: rows(1), initialData });
export const windowOptions = shape({ start: whole(0), count: rows(0), initialData }, 'start', 'count');
const walking = { size: rows(1), signal: object };
export const iterateOptions = shape({ ...walking, fresh: flag });
export const idsOptions = shape({ ...walking, fresh: flag, onProgress: callable });
export const prefetchOptions = shape({
  pages: either(whole(1), [(value) => value === 'all', '"all"']),
  startPage: whole(1),
  ...walking,
  onProgress: callable,
});
export const addOptions = shape({ reveal: flag });
export const followOptions = shape({ url: name, onStatus: callable }, 'url');
export const relation = shape({ from: object, by: name, many: flag }, 'from');
const write = {
  useResult: either(oneOf(true, false, 'merge'), callable),
  lists: array,
  whenOffline: oneOf('wait'),
  signal: object,
};
export const writeOptions = {
  insert: shape({ ...write, optimistic: object, into: array, matchBy: name, keepOnError: flag }),
  update: shape({ ...write, optimistic: callable, serial: flag }),
  remove: shape({ ...write, optimistic: flag, serial: flag, removed: callable }),
};

/** A copy of `ids`, which must be an array of IDs. */
export function checkIds(ids: unknown): Id[] {
  check(ids, 'ids', array);
  const copy = [...(ids as unknown[])];
  if (copy.length > 250_000) refuse('there are more than 250,000 IDs', 'limit');
  for (const one of copy) check(one, 'an ID', id);
  return copy as Id[];
}

/** A deep copy with sorted keys, of a value that must be made of JSON values and dates. */
export function copyJson(value: unknown, where: string, depth = 0): unknown {
  const tag = tagOf(value);
  const copy = (key: string | number) =>
    copyJson((value as Record<string, unknown>)[key], `${where}.${key}`, depth + 1);
  if (depth > 32) refuse(`${where} is nested more than 32 deep, or holds a cycle`, 'limit');
  if (tag === 'Array') return (value as unknown[]).map((_, index) => copy(index));
  if (tag === 'Object') {
    const keys = Object.keys(value as object).sort();
    return Object.fromEntries(keys.map((key) => [key, copy(key)]));
  }
  if (tag === 'Date' && Number.isFinite(+(value as Date))) return new Date(+(value as Date));
  if (value == null || tag === 'String' || tag === 'Boolean' || Number.isFinite(value)) return value;
  return refuse(`${where} must be a JSON value or a date; got ${show(value)}`);
}

/** Reads a value of the app's, which may throw. */
export function readArgument<T>(get: () => T, where: string): T {
  try {
    return get();
  } catch (cause) {
    throw new PagefillError('config', `${where} cannot be read: ${show(cause)}`, { cause });
  }
}

/** A plain copy of an argument. Even getting at it may throw. */
export const copyArgument = <T>(get: () => T, where: string): T => readArgument(() => plainCopy(get()), where);
