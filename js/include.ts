import { isId } from './check.js';
import { valueAt } from './json.js';
import { type Rows, sameArray } from './rows.js';
import type { Definition } from './runtime.js';
import type { Id, ReadyRow, Row, Snapshot } from './types/index.js';
import { type Owner, Watch } from './watch.js';

/** One relation of `include`. */
export interface Include {
  name: string;
  from: Definition;
  by: string | undefined;
}

type AnyRow = Row<unknown>;

interface Part extends Include {
  watch: Watch;
  snapshot?: Snapshot<unknown>;
  rows: Map<string, AnyRow>;
}

/** The ID of a row's part, as the backend spelt it. */
function keyOf(row: ReadyRow<unknown>, by: string | undefined, { definition }: Owner): Id | undefined {
  const key = valueAt(row.item, by ?? definition.options.idField ?? 'id');
  return isId(key) && (by || String(key) === row.id) ? key : by ? undefined : row.id;
}

/** What a view includes: for each relation, a view of the IDs that its ready rows name. */
export class Parts {
  private readonly parts: Part[];
  private readonly dressed = new WeakMap<AnyRow, [AnyRow, (AnyRow | undefined)[]]>();

  constructor(
    private readonly owner: Owner,
    outer: Watch,
  ) {
    this.parts = owner.includes.map((include) => {
      const its = { runtime: owner.runtime, definition: include.from, includes: [] };
      const watch = new Watch(its, { kind: 'ids', collection: include.from.collection, ids: [] });
      watch.onChange = () => outer.touch();
      return { ...include, watch, rows: new Map() };
    });
  }

  each(task: (watch: Watch) => void): void {
    for (const { watch } of this.parts) task(watch);
  }

  isFetching(): boolean {
    return this.parts.some((part) => part.snapshot?.isFetching);
  }

  async settle(): Promise<void> {
    await Promise.all(this.parts.map(({ watch }) => watch.settle()));
  }

  /** Follows `rows`, if they have changed. Gives whether what is included has. */
  update(rows: Rows, hasChanged: boolean): boolean {
    let isNew = false;
    this.owner.runtime.quietly(() => {
      for (const part of this.parts) {
        const keys =
          hasChanged &&
          rows.slots.map(({ row }) => (row?.state === 'ready' ? keyOf(row, part.by, this.owner) : undefined));
        const ids = keys && [...new Set(keys)].filter(isId);
        if (ids && !sameArray(ids, part.watch.spec.ids)) {
          part.watch.retarget({ ids }, (core, view) => core.setIds(view, { ids }));
        }
        const snapshot = part.watch.current();
        if (snapshot === part.snapshot) continue;
        part.snapshot = snapshot;
        part.rows = new Map(snapshot.rows.map((row) => [row.id, row]));
        isNew = true;
      }
    }, false);
    return isNew;
  }

  private dressWith(row: AnyRow, find: (part: Part, id: string) => AnyRow | undefined): AnyRow {
    if (row.state !== 'ready') return row;
    const found = this.parts.map((part) => {
      const key = keyOf(row, part.by, this.owner);
      return key === undefined ? undefined : find(part, String(key));
    });
    const [last, lastFound] = this.dressed.get(row) ?? [];
    if (last && sameArray(found, lastFound)) return last;
    const dressed = { ...row, included: Object.fromEntries(this.parts.map(({ name }, index) => [name, found[index]])) };
    this.dressed.set(row, [dressed, found]);
    return dressed;
  }

  /** Adds `included` to a ready row. */
  readonly dress = (row: AnyRow): AnyRow => this.dressWith(row, (part, id) => part.rows.get(id));

  /** The same, with every part pending. */
  readonly dressPending = (row: AnyRow): AnyRow => this.dressWith(row, (_, id) => ({ id, state: 'pending' }));
}
