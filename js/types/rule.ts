/** What a rule can compare. A string in ISO 8601 compares as a time. */
type Scalar = string | number | boolean | Date;

/** A time may be given as a date, and a number as the text of a URL's param. */
type Given<V> = V extends Date ? Date | string : V extends number ? V | `${number}` : string extends V ? V | Date : V;

/** What must hold of a single value. `undefined` drops a condition. */
export interface Conditions<V> {
  in?: readonly Given<V>[] | undefined;
  /** A value, or an array of them. */
  not?: Given<V> | readonly Given<V>[] | undefined;
  gt?: Given<NonNullable<V>> | undefined;
  gte?: Given<NonNullable<V>> | undefined;
  lt?: Given<NonNullable<V>> | undefined;
  lte?: Given<NonNullable<V>> | undefined;
  /** Whether it is null. */
  empty?: boolean | undefined;
  /** Text that it has in it, in either case. */
  contains?: ([Extract<V, string>] extends [never] ? never : string) | undefined;
}

/** What must hold of an array. */
export interface ArrayConditions<V> {
  has?: Given<V> | undefined;
  hasAny?: readonly Given<V>[] | undefined;
  hasAll?: readonly Given<V>[] | undefined;
  /** Whether it is null, or has no elements. */
  empty?: boolean | undefined;
}

type Nothing<V> = V extends null | undefined ? null : never;

/** Each dotted path of `T` up to four keys deep, with its values, and whether it goes through an array. */
type Paths<
  T,
  Prefix extends string = '',
  Depth extends unknown[] = [],
  Many = false,
  Null = never,
> = Depth['length'] extends 4
  ? never
  : {
      [K in keyof T & string]-?: Leaf<NonNullable<T[K]>, `${Prefix}${K}`, Depth, Many, Null | Nothing<T[K]>>;
    }[keyof T & string];

type Leaf<V, Path extends string, Depth extends unknown[], Many, Null> = [V] extends [Scalar]
  ? { path: Path; value: V | Null; many: Many }
  : [V] extends [readonly (infer Element)[]]
    ? Leaf<NonNullable<Element>, Path, Depth, true, never>
    : { path: Path; value: Null; many: Many } | Paths<V, `${Path}.`, [...Depth, 0], Many, Null>;

interface AnyPath {
  path: string;
  value: Scalar | null;
  many: boolean;
}

type PathsOf<T> = unknown extends T ? AnyPath : Extract<Paths<T>, { path: string; value: unknown }>;

/** For each path, its value, `null`, or conditions. All must hold. */
export type Where<T> = {
  [P in PathsOf<T> as P['path']]?:
    | (false extends P['many'] ? Given<P['value']> | Conditions<P['value']> : never)
    | (true extends P['many'] ? ArrayConditions<P['value']> : never)
    | (string extends P['path'] ? readonly Where<T>[] : never)
    | undefined;
} & {
  /** One of these must hold too. */
  or?: readonly Where<T>[] | undefined;
};

/** A path into a map by any key must take any string: TypeScript widens the value of `{ [sort]: 'desc' }` to that. */
type Direction<Path extends string> = Record<never, 0> extends Record<Path, 0> ? string : 'asc' | 'desc';

/** One key of a sort, such as `{ votes: 'desc' }`. */
export type SortKey<T> = { [P in PathsOf<T> as false extends P['many'] ? P['path'] : never]?: Direction<P['path']> };

/** What the backend does with a list's params. */
export interface Rule<T = unknown> {
  /** In a list with `within` and no source of its own, `test` may be a function that an item must pass too. */
  where?: Where<T> | (Omit<Where<T>, 'test'> & { test: ((item: T) => boolean) | undefined }) | undefined;
  /** The keys of the sort. End with a unique one, or rows that tie are not predicted. */
  orderBy?: readonly SortKey<T>[] | undefined;
  /** Whether the backend filters further, as in a text search. Rows then only leave. */
  partial?: boolean | undefined;
  /** Where nulls sort: as the lowest value (SQLite, MySQL), the highest (PostgreSQL), or always at one end. */
  nulls?: 'low' | 'high' | 'first' | 'last' | undefined;
  /** How text compares: by code points, the same with no regard to the case of `A` to `Z`, or as in a locale. */
  text?: 'binary' | 'nocase' | { locale: string } | undefined;
  /** What the database holds at a path, where JSON does not show it. An array is an enum, from its lowest value. */
  types?: { [P in PathsOf<T> as P['path']]?: 'number' | 'date' | readonly NonNullable<P['value']>[] } | undefined;
}
