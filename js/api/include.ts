import type { Core } from '../../build/core.js';
import { valueAt } from '../base/json.js';
import type { Rows } from '../base/rows.js';
import type { Spec } from '../base/spec.js';
import { isId, sameArray } from '../base/values.js';
import type { Id, ReadyRow, Row, Snapshot } from '../types/index.js';
import type { Owner } from './runtime.js';

type AnyRow = Row<unknown>;
type Command = (core: Core, view: number) => void;

/** The view of a relation's IDs. */
interface RelationView {
  readonly spec: Spec;
  hold(): void;
  release(now?: boolean): void;
  tell(command: Command): void;
  retarget(change: Partial<Spec>): void;
  settle(): Promise<unknown>;
  current(): Snapshot<unknown>;
}

type Relation = Owner['includes'][number] & {
  view: RelationView;
  snapshot?: Snapshot<unknown>;
  rows: Map<string, AnyRow>;
};

/** The ID of what a row includes, as the backend spelt it. */
function keyOf(row: ReadyRow<unknown>, by: string | undefined, { definition }: Owner): Id | undefined {
  const key = valueAt(row.item, by ?? definition.options.idField ?? 'id');
  return isId(key) && (by || String(key) === row.id) ? key : by ? undefined : row.id;
}

/** What a view includes: for each relation, a view of the IDs that its ready rows name. */
export class Includes {
  readonly #relations: Relation[];
  /** For a plain row: the last row made of it, and what that included. */
  readonly #made = new WeakMap<AnyRow, [AnyRow, (AnyRow | undefined)[]]>();

  constructor(
    private readonly owner: Owner,
    makeView: (owner: Owner, spec: Spec) => RelationView,
  ) {
    this.#relations = owner.includes.map((include) => {
      const related = { runtime: owner.runtime, definition: include.from, includes: [] };
      const view = makeView(related, { kind: 'ids', collection: include.from.collection, ids: [] });
      return { ...include, view, rows: new Map() };
    });
  }

  each(task: (view: RelationView) => void): void {
    for (const { view } of this.#relations) task(view);
  }

  isFetching(): boolean {
    return this.#relations.some(({ snapshot }) => snapshot?.isFetching);
  }

  async settle(): Promise<void> {
    await Promise.all(this.#relations.map(({ view }) => view.settle()));
  }

  /** Follows `rows`, if they have changed. Gives whether what is included has. */
  update(rows: Rows, hasChanged: boolean): boolean {
    let isNew = false;
    this.owner.runtime.notifier.quietly(() => {
      for (const relation of this.#relations) {
        const keys =
          hasChanged &&
          rows.slots.map(({ row }) => (row?.state === 'ready' ? keyOf(row, relation.by, this.owner) : undefined));
        const ids = keys && [...new Set(keys)].filter(isId);
        if (ids && !sameArray(ids, relation.view.spec.ids)) {
          relation.view.retarget({ ids });
        }
        const snapshot = relation.view.current();
        if (snapshot === relation.snapshot) continue;
        relation.snapshot = snapshot;
        relation.rows = new Map(snapshot.rows.map((row) => [row.id, row]));
        isNew = true;
      }
    }, false);
    return isNew;
  }

  /** Adds `included` to a ready row. Until a relation's view has an ID, that row is pending. */
  readonly withIncluded = (row: AnyRow): AnyRow => {
    if (row.state !== 'ready') return row;
    const found = this.#relations.map(({ by, rows, snapshot }) => {
      const id = keyOf(row, by, this.owner)?.toString();
      if (id === undefined) return undefined;
      if (!rows.has(id) && snapshot?.status !== 'complete' && !snapshot?.missing.includes(id))
        rows.set(id, { id, state: 'pending' });
      return rows.get(id);
    });
    const [last, lastFound] = this.#made.get(row) ?? [];
    if (last && sameArray(found, lastFound)) return last;
    const made = {
      ...row,
      included: Object.fromEntries(this.#relations.map(({ name }, index) => [name, found[index]])),
    };
    this.#made.set(row, [made, found]);
    return made;
  };
}
