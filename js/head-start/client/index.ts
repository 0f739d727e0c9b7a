// The head start's chunk: it reads the disk and the replies, and shows their rows. It has no caching rules: it
// stores nothing, judges no age but `maxAge`, and reports no error. Where it is in doubt, it leaves the view
// to the engine. Like the engine's chunk, it imports no code that has state or identity.

import { valueAt } from '../../base/json.js';
import type { Cell, Rows } from '../../base/rows.js';
import type { Definition, EarlyRequest, Spec } from '../../base/spec.js';
import type { Outcome } from '../../base/transport.js';
import { itemKey } from '../../base/values.js';
import type { Id, Params, ReadyRow } from '../../types/index.js';
import type { Pager } from '../pager.js';
import type { Described } from '../request.js';
import { need } from '../understood.js';
import { batcherOf, type Sender } from './batches.js';
import { showWrite } from './early-writes.js';
import { gathering } from './gathering.js';
import { anchorOf, type Listed, loadIds } from './pages.js';
import { type EarlyScope, Preview } from './preview.js';
import { bodyOf, entriesOf, type Entry, passes, readBatch } from './reply.js';
import { readStored, type StoredView, type Wanted } from './stored.js';

const DEFAULT_MAX_AGE = 7 * 24 * 3600_000;

/** The part of the head start that is in the entry. */
interface EntryPart extends Sender {
  readonly cells: Map<string, Cell>;
  isDiskEmpty: boolean;
  readonly isStopped: boolean;
}

interface View {
  spec: Spec;
  /** How many rows a feed has been asked for. */
  depth: number;
  collection: Definition;
  list: Definition | undefined;
  /** Sends its first request, unless that has gone out. */
  page: (anchor: (http: Described, paging: string) => Params) => Pager;
  present: (preview: Preview) => void;
}

export class Client {
  readonly #sideLoaded = new Map<string, Entry>();
  /** The items that batches have brought, so that a view that grows keeps showing them. */
  readonly #fetched = new Map<string, Entry>();
  readonly #batches = new Map<EarlyRequest, Promise<Map<string, Entry>>>();
  readonly #batchers = new Map<Definition, ReturnType<typeof batcherOf>>();
  readonly #readDisk;

  constructor(
    private readonly sender: EntryPart,
    private readonly scope: EarlyScope,
    private readonly rows: Pick<typeof Rows, 'of'>,
  ) {
    const { database, shared } = scope;
    this.#readDisk = gathering(
      () => database!.open(),
      async (views: Wanted[]) => {
        const stored = await readStored(await database!.open(), scope.scope!, shared.options.buster ?? '', views);
        return stored ?? ((sender.isDiskEmpty = true), views.map(() => null));
      },
    );
  }

  /** Lays the writes that no engine has seen over `rows`. Gives whether there are any. */
  showWrites(rows: Rows, spec: Spec): boolean {
    for (const write of this.scope.earlyWrites) showWrite(rows, spec, write, this.scope.shared);
    return this.scope.earlyWrites.size > 0;
  }

  forgetPages(): void {
    this.#sideLoaded.clear();
  }

  /** The items of `get`, from the backend. Only the engine can say whether a stored one is fresh. */
  itemsOf({ rows }: Preview, { ids, collection }: Spec): unknown[] {
    const { parse } = this.scope.shared.catalog.find(collection)!.options;
    need(!this.scope.hasChanged && !rows.status.fetching && !rows.make(parse).length);
    const found = new Map(rows.slots.map(({ id, row }) => [id, (row as ReadyRow<unknown>).item]));
    return ids!.map((id) => found.get(`${id}`));
  }

  async show({ spec, depth, collection, list, page, present }: View): Promise<void> {
    const show = (rows: Rows) => (
      need(!this.sender.isStopped),
      present(new Preview(rows, spec, this.scope, this.rows))
    );
    const start = spec.start ?? 0;
    const named = [...new Map(spec.ids?.map((id) => [`${id}`, { id }])).values()];
    let listed: Listed = { entries: named, isWhole: false, status: { total: named.length } };
    if (list) {
      const stored = await this.#stored(spec, collection, list);
      if (stored) {
        const { cells, ...status } = stored;
        need(depth === spec.count);
        const shared = cells.map((cell) => this.#share(cell));
        return show(this.rows.of(shared, start, 'disk', { ...status, stale: true, fetching: true }));
      }
      if (depth === spec.count) show(this.rows.of([], 0, 'network', { listed: false, fetching: true }));
      const keep = (outcome: Outcome) => this.#keepSideLoaded(outcome, list.options.pages ?? list.options.ids);
      listed = await loadIds(
        spec,
        depth,
        list,
        collection,
        page((http, paging) => anchorOf(spec, http, paging)),
        keep,
      );
    }

    const { entries, isWhole, status } = listed;
    const ids = entries.map(({ id }) => id);
    const stored = isWhole ? null : await this.#stored({ ...spec, ids }, collection);
    const cells = ids.map((id, index) => stored?.cells[index] ?? `${id}`);
    const isStored = cells.map((cell) => typeof cell !== 'string');
    const showCells = () => {
      const shared = cells.map((cell) => this.#share(cell));
      const isOpen = isStored.includes(true) || cells.some((cell) => typeof cell === 'string');
      const rows = this.rows.of(shared, start, 'network', { ...status, fetching: isOpen || !!status.fetching });
      rows.slots.forEach((slot, index) =>
        Object.assign(slot, { meta: entries[index]!.meta }, isStored[index] && { source: 'disk', stale: true }),
      );
      show(rows);
    };
    const take = (index: number, found: Entry | undefined) => {
      // An item with another version than its entry's may be from a replica that lags.
      if (found && !isStored[index] && (entries[index]!.version ?? found.version) === found.version)
        cells[index] = [`${found.id}`, JSON.stringify(found.item)];
    };
    entries.forEach((entry, index) => take(index, isWhole ? entry : this.#held(spec, entry.id)));
    if (!isWhole) {
      showCells();
      const lacking = [...cells.keys()].filter((index) => typeof cells[index] === 'string');
      await Promise.all(lacking.map(async (index) => take(index, await this.#fetchItem(collection, ids[index]!))));
    }
    showCells();
    need(!status.fetching && cells.every((cell) => typeof cell !== 'string'));
  }

  /** What the disk has for a view, or null if that is nothing. */
  async #stored(spec: Spec, collection: Definition, list?: Definition): Promise<StoredView | null> {
    const { database, shared } = this.scope;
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
    if (
      !database ||
      this.sender.isDiskEmpty ||
      Math.min(oldestOf(list), oldestOf(list?.merged), itemsSince) === Infinity
    )
      return null;
    const isEmpty = database.created.then(() => ((this.sender.isDiskEmpty = true), null));
    const stored = await Promise.race([this.#readDisk({ spec, orderSince, itemsSince }), isEmpty]);
    // Only the engine can tell whether what a stored item embeds has changed since.
    need(stored !== undefined && !(collection.embeds?.length && stored?.cells.some(Array.isArray)));
    return stored;
  }

  #share(cell: StoredView['cells'][number]) {
    if (typeof cell === 'string' || cell.length === 1) return cell;
    const known = this.sender.cells.get(cell[1]);
    if (known?.[0] === cell[0]) return known;
    this.sender.cells.set(cell[1], cell);
    return cell;
  }

  #keepSideLoaded(outcome: Outcome, source: unknown): void {
    for (const { into, path, where, whole } of (source as Described).also ?? []) {
      const collection = this.scope.shared.catalog.find(into.name)!;
      const records = [valueAt(bodyOf(outcome, {}), path) ?? []]
        .flat()
        .filter((record) => !where || passes(record, where));
      for (const entry of entriesOf(records, {}, collection, true))
        this.#sideLoaded.set(itemKey(into.name, entry.id), { ...entry, isPartial: !whole });
    }
  }

  /** An item that has come beside a page, or in a batch. */
  #held({ collection, included }: Spec, id: Id): Entry | undefined {
    const [beside, fetched] = [this.#sideLoaded, this.#fetched].map((entries) => entries.get(itemKey(collection, id)));
    return beside && (included || !beside.isPartial) ? beside : fetched;
  }

  async #fetchItem(collection: Definition, id: Id): Promise<Entry | undefined> {
    if (!this.#batchers.has(collection)) this.#batchers.set(collection, batcherOf(this.sender, collection));
    const batch = await this.#batchers.get(collection)!(id);
    if (!this.#batches.has(batch)) this.#batches.set(batch, readBatch(batch, collection));
    const found = (await this.#batches.get(batch)!).get(`${id}`);
    if (found) this.#fetched.set(itemKey(collection.collection, id), found);
    return found;
  }
}
