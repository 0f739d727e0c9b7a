// How the API describes collections, lists and views to the head start and to the engine.

import type { ViewSpec } from '../../build/core.js';
import type { CollectionOptions, Id, InsertOptions, ListOptions, Params } from '../types/index.js';
import type { Outcome } from './transport.js';

/** A collection or a list. There is one for each name, whose options a redefinition replaces. */
export interface Definition {
  readonly collection: string;
  readonly list: string | undefined;
  options: CollectionOptions<unknown> & ListOptions<Params>;
  /** A copy of the options that is safe to give the engine. */
  engineOptions: Omit<CollectionOptions<unknown>, 'changesWith'> & ListOptions<Params>;
  /** The list that a merge is made of. */
  merged?: Definition | undefined;
}

/** A list's params. */
export interface Query {
  /** The params as JSON with sorted keys. */
  key: string;
  params: Params;
  idsUrl?: string;
  pagesUrl?: string;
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
  /** The views that it is for. For a batch of items, one view of their IDs. */
  specs: Spec[];
  /** For a page: how many rows were asked for, and whether as whole items. */
  limit?: number;
  whole?: boolean;
  controller: AbortController;
  /** None for a source function. */
  url: string | undefined;
  sentAt: number;
  ended: Promise<Outcome>;
  /** Set once it has ended. */
  outcome?: Outcome;
}

/** A call of `insert`, `update` or `remove`. */
export interface WriteSpec extends Omit<InsertOptions<unknown, unknown>, 'optimistic'> {
  kind: 'insert' | 'update' | 'remove';
  collection: string;
  ids: Id[];
  optimistic?: unknown;
  serial?: boolean;
  removed?: (result: unknown) => readonly Id[];
}

/** What the app's write has thrown, or returned. `text` is the body of a `Response` that is to be used. */
export type WriteOutcome = { result: unknown; text?: string } | { error: unknown };
