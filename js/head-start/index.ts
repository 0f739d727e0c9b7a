// Until the engine runs, pagefill is a plain client, and this is that client. It has no caching rules: it
// stores nothing, judges no age but `maxAge`, and reports no error. Where it is in doubt, it leaves the
// view to the engine.

import { valueAt } from '../base/json.js';
import { type Cell, Rows } from '../base/rows.js';
import type { Scope } from '../base/scope.js';
import type { Definition, EarlyRequest, Spec } from '../base/spec.js';
import {
  type Callable,
  callOutcome,
  fetchOutcome,
  keyOfCall,
  keyOfRequest,
  makeRequest,
  type Outcome,
} from '../base/transport.js';
import { isObject } from '../base/values.js';
import type { Id } from '../types/index.js';
import { type Listed, loadIds } from './pages.js';
import { bodyOf, entriesOf, type Entry, passes } from './reply.js';
import { type Described, fillItems, type Http, uses } from './request.js';
import { readStored, type StoredView, type Wanted } from './stored.js';
import { COLLECTION, need, needOnly } from './understood.js';

const DEFAULT_MAX_AGE = 7 * 24 * 3600_000;
const MAX_BATCH = 100;
/** The most requests for items that it has one view send. */
const MAX_BATCHES = 6;

/** Work that the views of one moment share. `run` is called once `start` has resolved. */
function gathering<T, R>(start: () => unknown, run: (all: T[]) => Promise<R[]> | R[]) {
  let open: [T[], Promise<R[]>] | undefined;
  return (value: T): Promise<R | undefined> => {
    const all = open?.[0] ?? [];
    open ??= [all, Promise.resolve(start()).then(() => ((open = undefined), run(all)))];
    const index = all.push(value) - 1;
    return open[1].then((results) => results[index]);
  };
}

export class HeadStart {
  /** What it has sent. */
  readonly requests: EarlyRequest[] = [];
  /** The items that it has shown, by their JSON, so that each is parsed once. */
  readonly cells = new Map<string, Cell>();
  /** Whether it has seen that nothing is stored for the scope. */
  isDiskEmpty = false;
  /** It shows and sends nothing more once the engine runs. */
  #isStopped = false;
  readonly #pages = new Map<string, EarlyRequest>();
  readonly #sideLoaded = new Map<string, Entry>();
  readonly #batchers = new Map<Definition, (id: Id) => Promise<Entry | undefined>>();
  readonly #readDisk;
  readonly #scope: Scope;

  /** `onPage` hears of each request for a page as it is sent. */
  constructor(
    scope: Scope,
    private readonly onPage: (request: EarlyRequest) => void,
  ) {
    this.#scope = scope;
    const { database, shared } = scope;
    this.#readDisk = gathering(
      () => database!.open(),
      async (views: Wanted[]) => {
        const stored = await readStored(await database!.open(), scope.scope!, shared.options.buster ?? '', views);
        return stored ?? ((this.isDiskEmpty = true), views.map(() => null));
      },
    );
  }

  stop(): this {
    this.#isStopped = true;
    return this;
  }

  /** Stops, and takes back what it has sent. */
  abort(): void {
    for (const { controller } of this.stop().requests.splice(0)) controller.abort();
  }

  /** Something has changed, so no later view is given an earlier page. */
  forgetPages(): void {
    this.#pages.clear();
    this.#sideLoaded.clear();
  }

  /**
   * Calls `present` with a view's rows as they come. A feed has been asked for `depth` rows.
   * Resolves once it has shown them all, and rejects where it leaves the view to the engine.
   */
  async show(spec: Spec, depth: number, present: (rows: Rows) => void): Promise<void> {
    const { catalog } = this.#scope.shared;
    const collection = catalog.find(spec.collection)!;
    const list = spec.list ? catalog.find(spec.collection, spec.list) : undefined;
    const show = (rows: Rows) => (need(!this.#isStopped), present(rows));
    const start = spec.start ?? 0;
    needOnly(collection.options, COLLECTION);

    const named = [...new Map(spec.ids?.map((id) => [`${id}`, { id }])).values()];
    let listed: Listed = { entries: named, isWhole: false, status: { total: named.length } };
    if (list) {
      const stored = await this.#stored(spec, collection, list);
      if (stored) {
        const { cells, ...status } = stored;
        need(depth === spec.count);
        const shared = cells.map((cell) => this.#share(cell));
        return show(Rows.of(shared, start, 'disk', { ...status, stale: true, fetching: true }));
      }
      if (depth === spec.count) show(Rows.of([], 0, 'network', { listed: false, fetching: true }));
      listed = await loadIds(spec, depth, list, collection, (what, argument) => {
        const request = this.#prepare(what, argument, spec.query!.params);
        // Two sources may be called with the same argument.
        const key = JSON.stringify([spec.collection, spec.list]) + request.key;
        if (!this.#pages.has(key)) (this.#pages.set(key, request.send()), this.onPage(this.#pages.get(key)!));
        return this.#pages
          .get(key)!
          .ended.then((outcome) => this.#keepSideLoaded(outcome, list.options.pages ?? list.options.ids));
      });
    }

    const { entries, isWhole, status } = listed;
    const ids = entries.map(({ id }) => id);
    const stored = isWhole ? null : await this.#stored({ ...spec, ids }, collection);
    const cells = ids.map((id, index) => stored?.cells[index] ?? `${id}`);
    const isStored = cells.map((cell) => typeof cell !== 'string');
    const showCells = () => {
      const shared = cells.map((cell) => this.#share(cell));
      const isOpen = isStored.includes(true) || cells.some((cell) => typeof cell === 'string');
      const rows = Rows.of(shared, start, 'network', { ...status, fetching: isOpen || !!status.fetching });
      rows.slots.forEach((slot, index) =>
        Object.assign(slot, { meta: entries[index]!.meta }, isStored[index] && { source: 'disk', stale: true }),
      );
      show(rows);
    };
    if (!isWhole) showCells();
    await Promise.all(
      entries.map(async (entry, index) => {
        const found = !isStored[index] && (isWhole ? entry : await this.#fetchItem(collection, entry.id));
        // An item with another version than its entry's may be from a replica that lags.
        if (found && (entry.version ?? found.version) === found.version)
          cells[index] = [`${found.id}`, JSON.stringify(found.item)];
      }),
    );
    showCells();
    need(!status.fetching && cells.every((cell) => typeof cell !== 'string'));
  }

  /** What the disk has for a view, or null if that is nothing. */
  async #stored(spec: Spec, collection: Definition, list?: Definition): Promise<StoredView | null> {
    const { database, shared } = this.#scope;
    /** The time of the oldest stored copy that may be shown. With `persist: false`, none may. */
    const oldestOf = (definition?: Definition) => {
      const { persist = true, maxAge = DEFAULT_MAX_AGE } = Object.fromEntries(
        [shared, collection, definition].flatMap((owner) =>
          Object.entries(owner?.options ?? {}).filter(([, value]) => value !== undefined),
        ),
      ) as Definition['options'];
      return persist ? Date.now() - maxAge : Infinity;
    };
    const [orderSince, itemsSince] = [Math.max(oldestOf(list), oldestOf(list?.merged ?? list)), oldestOf()];
    if (!database || this.isDiskEmpty || Math.min(oldestOf(list), oldestOf(list?.merged), itemsSince) === Infinity)
      return null;
    const isEmpty = database.created.then(() => ((this.isDiskEmpty = true), null));
    const stored = await Promise.race([this.#readDisk({ spec, orderSince, itemsSince }), isEmpty]);
    // Only the engine can tell whether what a stored item embeds has changed since.
    need(stored !== undefined && !(collection.embeds?.length && stored?.cells.some(Array.isArray)));
    return stored;
  }

  #share(cell: StoredView['cells'][number]) {
    if (typeof cell === 'string' || cell.length === 1) return cell;
    const known = this.cells.get(cell[1]);
    if (known?.[0] === cell[0]) return known;
    this.cells.set(cell[1], cell);
    return cell;
  }

  #keepSideLoaded(outcome: Outcome, source: unknown): Outcome {
    for (const { into, path, where } of (source as Described).also ?? []) {
      const collection = this.#scope.shared.catalog.find(into.name)!;
      const records = [valueAt(bodyOf(outcome, {}), path) ?? []]
        .flat()
        .filter((record) => !where || passes(record, where));
      for (const entry of entriesOf(records, {}, collection, true))
        this.#sideLoaded.set(JSON.stringify(into.name) + entry.id, entry);
    }
    return outcome;
  }

  /** An item that came beside a page, or else one from a batch of all that are wanted in this tick. */
  #fetchItem(collection: Definition, id: Id): Promise<Entry | undefined> | Entry {
    const known = this.#sideLoaded.get(JSON.stringify(collection.collection) + id);
    if (known) return known;
    if (!this.#batchers.has(collection)) {
      const asked = new Map<string, Promise<Entry | undefined>>();
      const join = gathering(
        () => {},
        (ids: Id[]) => this.#fetchItems(collection, ids),
      );
      this.#batchers.set(collection, (id) => asked.get(`${id}`) ?? asked.set(`${id}`, join(id)).get(`${id}`)!);
    }
    return this.#batchers.get(collection)!(id);
  }

  async #fetchItems(collection: Definition, all: Id[]): Promise<(Entry | undefined)[]> {
    const source = collection.engineOptions.items as Described | Callable;
    const http: Described = typeof source === 'function' ? {} : source;
    const isSingle = http === source && !uses(http, 'ids');
    const size = isSingle ? 1 : (http.maxBatch ?? MAX_BATCH);
    need(
      all.length <= size * (http.concurrency ?? MAX_BATCHES) ||
        (isSingle && all.length <= MAX_BATCH && !http.concurrency),
    );
    const batches = all.flatMap((_, index) => (index % size ? [] : [all.slice(index, index + size)]));
    const prepared = batches.map((ids) =>
      this.#prepare(http === source ? fillItems(http, ids) : (source as Callable), [...ids]),
    );
    const answers = batches.map(async (ids, index) => {
      const request = Object.assign(prepared[index]!.send(), { batch: { collection: collection.collection, ids } });
      const rows = valueAt(bodyOf(await request.ended, http), http.path ?? '');
      const entries = entriesOf(isSingle && isObject(rows) ? [rows] : rows, http, collection, true);
      const found = ids.map((id) => entries.find((entry) => `${entry.id}` === `${id}`));
      // A backend that sends others has ignored the IDs.
      need(found.filter(Boolean).length === entries.length);
      return found;
    });
    return (await Promise.all(answers)).flat();
  }

  /** Makes a request, or the call of a source. Gives its key, and what sends it. */
  #prepare(what: Http | Callable, argument: object, params?: object) {
    const controller = new AbortController();
    const { signal } = controller;
    const request =
      typeof what === 'function' ? undefined : makeRequest(this.#scope.shared.options, what.url, { ...what, signal });
    const key = request ? keyOfRequest(request, (what as Http).body) : keyOfCall(argument, params);
    const send = () => {
      need(!this.#isStopped);
      const ended = request
        ? fetchOutcome(() => this.#scope.send(request))
        : callOutcome(what as Callable, argument, params, signal);
      const sent: EarlyRequest = {
        key,
        source: request ? undefined : what,
        controller,
        url: request?.url,
        sentAt: Date.now(),
        ended,
      };
      void ended.then((outcome) => (sent.outcome = outcome));
      this.requests.push(sent);
      return sent;
    };
    return { key, send };
  }
}
