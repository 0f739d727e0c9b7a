import { show } from './check.js';
import { PagefillError } from './error.js';
import type { Row } from './types/index.js';

type Parse = (raw: unknown) => unknown;
export type Edit = (item: unknown) => unknown;

/**
 * One revision of an item, which the engine holds as its handle. `value` is what `parse` made of
 * the text or, with none, the text parsed as JSON. Both are filled in when first needed.
 */
export type Cell = [id: string, text: string, value?: unknown, parse?: Parse, failure?: PagefillError];

/** The flags of a view, from `src/browser/host.rs`. */
export const Status = { Listed: 1, HasNext: 2, Stale: 4, Fetching: 8, WantsMore: 16 };

/** The flags of a row: a state in the low three bits, then staleness, then its source. */
export const Flag = { Pending: 0, Ready: 1, Failed: 2, Missing: 3, State: 7, Stale: 8 };

const SOURCES = ['memory', 'disk', 'network'] as const;

/** What the engine last said of one row. */
export interface Slot {
  id: string;
  position: number;
  flags: number;
  cell: Cell | undefined;
  edits: Edit[] | undefined;
  error: PagefillError | undefined;
  /** Made when a snapshot first needs it. */
  row: Row<unknown> | undefined;
}

export const isPending = (slot: Slot): boolean => (slot.flags & Flag.State) === Flag.Pending;

const sameError = (a?: PagefillError, b?: PagefillError) => a?.message === b?.message && a?.url === b?.url;

export const sameArray = (a: readonly unknown[] = [], b: readonly unknown[] = []): boolean =>
  a.length === b.length && a.every((value, index) => value === b[index]);

function itemOf(cell: Cell, parse: Parse | undefined): unknown {
  if (cell[3] !== parse || cell[2] === undefined) {
    const raw: unknown = (!cell[3] && cell[2]) || JSON.parse(cell[1]);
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

/** A view's rows as the engine patches them, and their identity from one snapshot to the next. */
export class Rows {
  slots: Slot[] = [];
  flags = 0;
  total: number | undefined;
  newCount = 0;
  error: PagefillError | undefined;
  /** How many patches and patched rows there have been since `make`. */
  changes = 0;
  /** The `parse` that its rows were made with. */
  parse: Parse | undefined;
  /** The slots that were replaced since then, whose rows may serve again. */
  private readonly replaced = new Map<string, Slot>();

  patch(length: number, flags: number, total: number, newCount: number, error?: PagefillError): void {
    if (length < this.slots.length) this.offer(this.slots.splice(length));
    this.flags = flags;
    this.total = total < 0 ? undefined : total;
    this.newCount = newCount;
    if (!sameError(error, this.error)) this.error = error;
    this.changes++;
  }

  /** `cell` is just the ID, for a row with no item. */
  row(
    index: number,
    position: number,
    flags: number,
    cell: Cell | string,
    edits?: Edit[],
    error?: PagefillError,
  ): void {
    const old = this.slots[index];
    if (old?.row) this.replaced.set(old.id, old);
    const hasItem = typeof cell !== 'string';
    const id = hasItem ? cell[0] : cell;
    this.slots[index] = { id, position, flags, cell: hasItem ? cell : undefined, edits, error, row: undefined };
    this.changes++;
  }

  /** Lets the rows of `slots` serve again. */
  offer(slots: Slot[]): void {
    for (const slot of slots) if (slot.row) this.replaced.set(slot.id, slot);
  }

  /** Shows `error` in the place of all that has not come. */
  fail(error: PagefillError): void {
    this.patch(this.slots.length, this.flags & ~Status.Fetching, this.total ?? -1, this.newCount, error);
    this.slots.forEach((slot, index) => {
      if (isPending(slot)) this.row(index, slot.position, Flag.Failed, slot.id, undefined, error);
    });
  }

  /** Gives each slot that shows something its row. This runs the app's `parse` and edits. */
  make(parse: Parse | undefined, report: (error: PagefillError) => void): void {
    if (parse !== this.parse) {
      this.replaced.clear();
      for (const slot of this.slots) if (slot.cell) slot.row = slot.error = undefined;
      this.parse = parse;
    }
    for (const slot of this.slots) {
      if (slot.row || (slot.flags & Flag.State) > Flag.Failed) continue;
      const { id, cell, edits, flags } = slot;
      const old = this.replaced.get(id);
      const was = old?.row;
      const isSame = cell && was?.state === 'ready' && old!.cell![1] === cell[1] && sameArray(old!.edits, edits);
      let item = isSame ? was.item : cell && itemOf(cell, parse);
      // An edit may change what it is given, so it gets a copy of its own.
      if (!isSame && edits && cell && !cell[4]) item = itemOf([id, cell[1]], parse);
      const error = (slot.error = (!isSame && cell?.[4]) || slot.error);
      if (cell && !cell[4]) {
        for (const edit of (!isSame && edits) || []) {
          try {
            item = edit(item) ?? item;
          } catch (cause) {
            report(new PagefillError('config', `an optimistic edit of item ${id} threw ${show(cause)}`, { cause }));
          }
        }
        const stale = !!(flags & Flag.Stale);
        const source = was?.state === 'ready' ? was.source : SOURCES[flags >> 4]!;
        slot.row = isSame && was.stale === stale ? was : { id, state: 'ready', item, stale, source };
      } else if (error) {
        slot.row = was?.state === 'error' && sameError(was.error, error) ? was : { id, state: 'error', error };
      } else {
        slot.row = was?.state === 'pending' ? was : { id, state: 'pending' };
      }
    }
    this.replaced.clear();
    this.changes = 0;
  }
}
