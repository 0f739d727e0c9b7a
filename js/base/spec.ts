// How the API describes collections, lists and views to the head start and to the engine.

import type { ViewSpec } from '../../build/core.js';
import type { CollectionOptions, Id, InsertOptions, ListOptions, Params } from '../types/index.js';
import type { Cell, Edit } from './rows.js';
import type { Outcome } from './transport.js';

/** A collection or a list. There is one for each name, whose options a redefinition replaces. */
export interface Definition {
  readonly collection: string;
  readonly list: string | undefined;
  options: CollectionOptions<unknown> & ListOptions<Params>;
  /** A copy of the options that is safe to give the engine. */
  engineOptions: Omit<CollectionOptions<unknown>, 'changesWith'> & ListOptions<Params>;
  /** The collections whose records its items embed. */
  embeds?: Definition[];
  /** The list that a merge is made of. */
  merged?: Definition | undefined;
  /** The list that it is `within`. */
  base?: Definition | undefined;
}

/** A list's params. */
export interface Query {
  /** The params as JSON with sorted keys. */
  key: string;
  params: Params;
  /** For the engine: the list's rule under these params, and whether an item passes its `where.test`. */
  rule?: unknown;
  test?: (cell: Cell) => boolean;
  idsUrl?: string;
  pagesUrl?: string;
  sinceUrl?: string;
  /** The base of a list with `within`, and its query. */
  base?: Query & { list: string };
  from?: number;
  to?: number;
}

/** Which rows a view has. */
export interface Spec extends ViewSpec {
  ids?: Id[];
  around?: Id | undefined;
  query?: Query;
}

/** A request that the head start has sent, for the engine to take over. */
export interface EarlyRequest {
  key: string;
  /** The function that it has called, if it has. */
  source: unknown;
  /** For items: which. */
  batch?: { collection: string; ids: Id[] };
  controller: AbortController;
  /** None for a source function. */
  url: string | undefined;
  sentAt: number;
  ended: Promise<Outcome>;
  /** Set once it has ended. */
  outcome?: Outcome;
}

/** A list that a write names. With no `query`, it means all its orders. */
export interface NamedList {
  collection: string;
  name: string | undefined;
  query?: Query | undefined;
  at?: unknown;
}

/** A call of `insert`, `update` or `remove`. */
export interface Write extends Pick<
  InsertOptions<unknown, unknown>,
  'useResult' | 'matchBy' | 'keepOnError' | 'whenOffline' | 'signal'
> {
  kind: 'insert' | 'update' | 'remove';
  /** Random. It tells the write from those of all tabs. */
  name: number;
  collection: string;
  ids: Id[];
  lists: NamedList[] | undefined;
  into: NamedList[] | undefined;
  serial?: boolean;
  /** Whether it has begun as the page goes, so that it cannot wait for the disk. */
  isLast?: boolean;
  removed?: (result: unknown) => readonly Id[];
  /** What it shows at once: an edit, that the rows are gone, or a new row with its temporary ID. */
  edit?: Edit;
  removes?: boolean;
  draft?: { key: string; item: object; copy: object; /** Its own ID, where it keeps that. */ id?: Id };
  /** Set once it has ended. */
  outcome?: WriteOutcome;
}

/** What the app's write has thrown, or returned. `text` is the body of a `Response` that is to be used. */
export type WriteOutcome = { result: unknown; text?: string } | { error: unknown };
