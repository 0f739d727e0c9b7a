import type { RowState, Served, Status } from '../../build/core.js';
import type { Row, RowBase } from '../types/index.js';
import { PagefillError } from './error.js';
import { freeze, sameArray, show } from './values.js';

type Parse = (raw: unknown) => unknown;
/** An optimistic edit. It does not throw. */
export type Edit = (item: unknown, id: string) => unknown;

/**
 * One revision of an item, which the engine holds as its handle. `value` is what `parse` made of
 * the text or, with none, the text parsed as JSON. Both are filled in when first needed.
 * `frozen` is the value that has last been frozen, which is quicker to compare than to ask.
 */
export type Cell = [
  id: string,
  text: string,
  value?: unknown,
  parse?: Parse,
  failure?: PagefillError,
  frozen?: unknown,
];

/** What is known of one row. */
export interface Slot {
  id: string;
  position: number;
  state: RowState;
  stale: boolean;
  source: Served;
  cell: Cell | undefined;
  edits: Edit[] | undefined;
  error: PagefillError | undefined;
  /** What the list says of it, as JSON. */
  meta: string | undefined;
  /** The app's own item, for an optimistic insert with no copy yet. */
  draft?: object | undefined;
  /** What writes add to the row. */
  marks?: Pick<RowBase, 'key' | 'saving' | 'waiting' | 'saveError'>;
  /** Made when a snapshot first needs it. */
  row: Row<unknown> | undefined;
}

/** The status of a view of which nothing is known yet. */
const UNKNOWN: Status = {
  listed: false,
  total: undefined,
  hasNext: false,
  stale: false,
  fetching: false,
  reading: true,
  newCount: 0,
  wantsMore: false,
  hasPrevious: false,
  wantsPrevious: false,
  loaded: 0,
  meta: undefined,
};

export const isPending = (slot: Slot): boolean => slot.state === 'pending';

const sameError = (a?: PagefillError, b?: PagefillError) => a?.message === b?.message && a?.url === b?.url;

function itemOf(cell: Cell, parse: Parse | undefined): unknown {
  if (cell[3] !== parse || cell[2] === undefined) {
    const raw: unknown = (!cell[3] && !Object.isFrozen(cell[2]) && cell[2]) || JSON.parse(cell[1]);
    cell[2] = raw;
    cell[3] = parse;
    cell[4] = undefined;
    try {
      if (parse) cell[2] = parse(raw) ?? null;
    } catch (cause) {
      cell[4] = new PagefillError('bad-response', `\`parse\` refused item ${cell[0]}: ${show(cause)}`, { cause });
    }
  }
  return cell[2];
}

function frozenItemOf(cell: Cell, parse: Parse | undefined): unknown {
  return itemOf(cell, parse) === cell[5] ? cell[5] : (cell[5] = freeze(cell[2]));
}

/** `row` with the marks and the meta of `slot`, in the place of any that it has. Few rows have either. */
function marked(row: Row<unknown>, { id, marks, meta: text }: Slot, old: Slot | undefined): Row<unknown> {
  const { key, meta, saving, waiting, saveError, ...plain } = row;
  const parsed: unknown = text && (text === old?.meta ? old.row?.meta : freeze(JSON.parse(text)));
  const next = { ...plain, key: id, ...marks, ...(text && { meta: parsed }) };
  return sameArray(
    [key, meta, saving, waiting, saveError],
    [next.key, next.meta, next.saving, next.waiting, next.saveError],
  )
    ? row
    : next;
}

/** A view's rows as they are patched, and their identity from one snapshot to the next. */
export class Rows {
  slots: Slot[] = [];
  status = UNKNOWN;
  error: PagefillError | undefined;
  /** What the list says of itself. It is the same value for as long as its JSON is. */
  meta: unknown;
  /** How many patches and patched rows there have been since `make`. */
  changes = 0;
  /** Where nothing watches them: the count of the host's changes, and the spec, for which they are current. */
  currentFor: [changes: number, spec: object] | undefined;
  /** The `parse` that its rows were made with. */
  #parse: Parse | undefined;
  /** The slots that were replaced since then, whose rows may serve again. */
  readonly #replaced = new Map<string, Slot>();

  /**
   * Rows made with no engine. Each of `cells` is an item, a bare ID for one that is pending, or an
   * ID alone in an array for one that is missing.
   */
  static of(cells: (Cell | string | [string])[], start: number, source: Served, status: Partial<Status>): Rows {
    const rows = new Rows();
    rows.patch(0, { ...UNKNOWN, listed: true, ...status });
    cells.forEach((cell, index) => {
      const state = typeof cell === 'string' ? 'pending' : cell.length > 1 ? 'ready' : 'missing';
      rows.row(index, start + index, state, !!status.stale, source, state === 'missing' ? cell[0] : (cell as Cell));
    });
    return rows;
  }

  patch(length: number, status: Status, error?: PagefillError): void {
    if (length < this.slots.length) this.#offer(this.slots.splice(length));
    if (status.meta !== this.status.meta) this.meta = status.meta && freeze(JSON.parse(status.meta));
    this.status = status;
    if (!sameError(error, this.error)) this.error = error;
    this.changes++;
  }

  /** `cell` is just the ID, for a row with no item. */
  row(
    index: number,
    position: number,
    state: RowState,
    stale: boolean,
    source: Served,
    cell: Cell | string,
    edits?: Edit[],
    error?: PagefillError,
    meta?: string,
  ): void {
    const old = this.slots[index];
    if (old?.row) this.#replaced.set(old.id, old);
    const item = typeof cell === 'string' ? undefined : cell;
    const id = item ? item[0] : (cell as string);
    this.slots[index] = { id, position, state, stale, source, cell: item, edits, error, meta, row: undefined };
    this.changes++;
  }

  /** Takes the place of `earlier`, whose rows and items keep their identity where they can. */
  succeed(earlier: Rows): void {
    this.#parse = earlier.#parse;
    if (this.status.meta === earlier.status.meta) this.meta = earlier.meta;
    this.#offer(earlier.slots);
    this.changes++;
  }

  #offer(slots: Slot[]): void {
    for (const slot of slots) if (slot.row) this.#replaced.set(slot.id, slot);
  }

  /** Marks the items as stale. With an `error`, that shows in the place of all that has not come. */
  markStale(error?: PagefillError, stale = true): void {
    this.patch(this.slots.length, { ...this.status, fetching: !error && this.status.fetching }, error ?? this.error);
    this.#offer(this.slots);
    this.slots = this.slots.map((slot) => {
      if (slot.cell && stale) return { ...slot, stale, error: undefined, row: undefined };
      return error && isPending(slot) ? { ...slot, state: 'failed', error, row: undefined } : slot;
    });
  }

  /** Gives each slot that shows something its row. This runs the app's `parse` and edits. Gives the IDs that `parse` refuses. */
  make(parse: Parse | undefined): string[] {
    const refused = [];
    if (parse !== this.#parse) {
      this.#replaced.clear();
      for (const slot of this.slots) if (slot.cell) slot.row = slot.error = undefined;
      this.#parse = parse;
    }
    for (const slot of this.slots) {
      if (slot.row || slot.state === 'missing' || slot.state === 'removed') continue;
      const { id, cell, draft, edits, stale } = slot;
      const old = this.#replaced.get(id);
      const was = old?.row;
      const isSame =
        was?.state === 'ready' &&
        (draft ? was.item === draft : cell && old!.cell?.[1] === cell[1] && sameArray(old!.edits, edits));
      let item = isSame ? was.item : cell ? frozenItemOf(cell, parse) : draft;
      // An edit may change what it is given, so it gets a copy of its own.
      if (!isSame && edits && cell && !cell[4]) item = itemOf([id, cell[1]], parse);
      if (cell?.[4]) refused.push(id);
      // A stored copy that is refused is about to be fetched again.
      const error = (slot.error = (!isSame && !(stale && this.status.reading) && cell?.[4]) || slot.error);
      let row: Row<unknown>;
      if (cell ? !cell[4] : draft) {
        for (const edit of (!isSame && edits) || []) item = edit(item, id);
        const source = was?.state === 'ready' ? was.source : slot.source;
        row = isSame && was.stale === stale ? was : { id, key: id, state: 'ready', item, stale, source };
      } else if (error) {
        row = was?.state === 'error' && sameError(was.error, error) ? was : { id, key: id, state: 'error', error };
      } else {
        row = was?.state === 'pending' ? was : { id, key: id, state: 'pending' };
      }
      slot.row = slot.marks || slot.meta || old?.marks || old?.meta ? marked(row, slot, old) : row;
    }
    this.#replaced.clear();
    this.changes = 0;
    return refused;
  }
}
