// Shows the first views while the engine loads. It only reads and shows: it stores nothing, judges
// no age but `maxAge`, and reports no error. Where it is in doubt, it leaves the view to the engine.

import { type Cell, Rows } from '../base/rows.js';
import type { Scope } from '../base/scope.js';
import type { Definition, EarlyRequest, Spec } from '../base/spec.js';
import { type Callable, callOutcome, fetchOutcome, locate, makeRequest } from '../base/transport.js';
import type { Id } from '../types/index.js';
import { type Entry, readItems, readPage } from './reply.js';
import { planItems, planPage } from './request.js';
import { readStored, type StoredView, type Wanted } from './stored.js';

const DEFAULT_MAX_AGE = 7 * 24 * 3600_000;

/** Work that the views of one moment share. `run` is called once `start` has resolved. */
function gathering<T, R>(start: () => Promise<unknown>, run: (all: T[]) => Promise<R>) {
  let open: [T[], Promise<R>] | undefined;
  return (value: T): [index: number, result: Promise<R>] => {
    const all = open?.[0] ?? [];
    open ??= [all, start().then(() => ((open = undefined), run(all)))];
    return [all.push(value) - 1, open[1]];
  };
}

export class HeadStart {
  /** What it has sent. */
  readonly requests: EarlyRequest[] = [];
  /** The items that it has shown, by their JSON, so that each is parsed once. */
  readonly cells = new Map<string, Cell>();
  /** Whether it has seen that nothing is stored for the scope. */
  isDiskEmpty = false;
  /** It shows and sends nothing more once something has changed, or the engine runs. */
  #isStopped = false;
  readonly #pages = new Map<string, EarlyRequest>();
  readonly #batchers = new Map<Definition, (id: Id) => Promise<Entry | undefined>>();
  readonly #readDisk;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
    const { database } = scope;
    const { options } = scope.shared;
    this.#readDisk = gathering(
      () => database!.open(),
      async (views: Wanted[]) => readStored(await database!.open(), scope.scope!, options.buster ?? '', views),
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

  /** Calls `present` with a view's rows as they come. Resolves to whether it has shown them all. */
  async show(spec: Spec, present: (rows: Rows) => void): Promise<boolean> {
    // Only the engine knows the places of feeds that go both ways.
    if ((spec.around ?? spec.maxRows) !== undefined) return false;
    const { database } = this.#scope;
    const { options, catalog } = this.#scope.shared;
    const collection = catalog.find(spec.collection)!;
    const list = spec.list ? catalog.find(spec.collection, spec.list) : undefined;
    /** The time of the oldest stored copy that may be shown. With `persist: false`, none may. */
    const oldestOf = (definition?: Definition) => {
      const persist = definition?.options.persist ?? collection.options.persist ?? options.persist ?? true;
      const maxAge = definition?.options.maxAge ?? collection.options.maxAge ?? options.maxAge ?? DEFAULT_MAX_AGE;
      return persist ? Date.now() - maxAge : Infinity;
    };
    const orderSince = Math.max(oldestOf(list), oldestOf(list?.merged ?? list));
    const itemsSince = oldestOf();
    const show = (rows: Rows) => !this.#isStopped && (present(rows), true);

    if (database && !this.isDiskEmpty && Math.min(oldestOf(list), oldestOf(list?.merged), itemsSince) < Infinity) {
      const [index, reading] = this.#readDisk({ spec, orderSince, itemsSince });
      const stored = await Promise.race([reading, database.created.then(() => 'empty' as const)]);
      if (stored !== 'empty') return !!stored[index] && show(this.#storedRows(stored[index], spec));
      this.isDiskEmpty = true;
    }
    return this.#fetchRows(spec, collection, list, show);
  }

  #storedRows({ cells, total, hasNext, newCount }: StoredView, { start = 0 }: Spec): Rows {
    const shared = cells.map((cell) =>
      typeof cell !== 'string' && cell.length > 1 ? this.#share(cell as Cell) : cell,
    );
    return Rows.of(shared, start, 'disk', { total, hasNext, newCount, stale: true, fetching: true });
  }

  #share(cell: Cell): Cell {
    const known = this.cells.get(cell[1]);
    if (known?.[0] === cell[0]) return known;
    this.cells.set(cell[1], cell);
    return cell;
  }

  async #fetchRows(spec: Spec, collection: Definition, list: Definition | undefined, show: (rows: Rows) => boolean) {
    const named = [...new Map(spec.ids?.map((id) => [`${id}`, { id } as Entry])).values()];
    const page = list
      ? await this.#fetchPage(spec, collection, list, show)
      : { entries: named, total: named.length, hasNext: false, whole: false };
    if (!page) return false;
    const { entries, total, hasNext, whole } = page;
    const rowsOf = (cells: (Cell | string)[], fetching: boolean) =>
      Rows.of(cells, 0, 'network', { total, hasNext, fetching });
    if (
      !whole &&
      !show(
        rowsOf(
          entries.map(({ id }) => `${id}`),
          entries.length > 0,
        ),
      )
    )
      return false;

    const items = whole ? entries : await Promise.all(entries.map(({ id }) => this.#fetchItem(collection, id)));
    // An item with another version than its entry's may be from a replica that lags.
    const isCurrent = ({ version }: Entry, index: number) =>
      items[index] && (version ?? items[index].version) === items[index].version;
    if (!entries.every(isCurrent)) return false;
    return show(
      rowsOf(
        items.map((item) => this.#share([`${item!.id}`, JSON.stringify(item!.row)])),
        false,
      ),
    );
  }

  async #fetchPage(spec: Spec, collection: Definition, list: Definition, show: (rows: Rows) => boolean) {
    const plan = planPage(spec, list);
    if (!plan) return undefined;
    const { limit, whole } = plan;
    const key = JSON.stringify([spec.collection, spec.list, spec.query!.key]);
    let request = this.#pages.get(key);
    if ((request && request.limit !== limit) || !show(Rows.of([], 0, 'network', { listed: false, fetching: true })))
      return undefined;
    request ??= Object.assign(this.#send(plan, { offset: 0, limit }, spec.query!.params), { limit, whole });
    this.#pages.set(key, request);
    request.specs.push(spec);
    const page = readPage(await request.ended, plan, spec.count!, list, collection);
    return page && { ...page, whole };
  }

  /** An item, from a batch of all that are wanted in this tick. */
  #fetchItem(collection: Definition, id: Id): Promise<Entry | undefined> {
    if (!this.#batchers.has(collection)) {
      const asked = new Map<string, Promise<Map<string, Entry> | undefined>>();
      const join = gathering(
        () => Promise.resolve(),
        (ids: Id[]) => this.#fetchBatch(collection, ids),
      );
      this.#batchers.set(collection, async (id) => {
        if (!asked.has(`${id}`)) asked.set(`${id}`, join(id)[1]);
        return (await asked.get(`${id}`))?.get(`${id}`);
      });
    }
    return this.#batchers.get(collection)!(id);
  }

  async #fetchBatch(collection: Definition, ids: Id[]) {
    const plan = !this.#isStopped && planItems(collection, ids);
    if (!plan) return undefined;
    const request = this.#send(plan, [...ids]);
    request.specs.push({ kind: 'ids', collection: collection.collection, ids });
    return readItems(await request.ended, ids, collection);
  }

  /** Sends a GET to `url` or, with none, calls the source. */
  #send(
    { source, url }: { source: Callable | { headers?: Record<string, string> }; url?: string },
    argument: object,
    params?: object,
  ) {
    const controller = new AbortController();
    const { signal } = controller;
    url &&= locate(url);
    const ended =
      typeof source === 'function'
        ? callOutcome(source, argument, params, signal)
        : fetchOutcome(() => this.#scope.send(makeRequest(this.#scope.shared.options, url!, { headers: source.headers, signal })));
    const request: EarlyRequest = { specs: [], controller, url, sentAt: Date.now(), ended };
    void ended.then((outcome) => (request.outcome = outcome));
    this.requests.push(request);
    return request;
  }
}
