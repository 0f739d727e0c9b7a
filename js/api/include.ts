import type { Core } from '../../build/core.js';
import { idAt, valueAt, valuesAt } from '../base/json.js';
import type { Rows } from '../base/rows.js';
import type { Spec } from '../base/spec.js';
import { isId, isObject, sameArray } from '../base/values.js';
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

type Found = AnyRow | AnyRow[] | undefined;

/** The IDs of what a row includes, as the backend spelt them. */
function keysOf(row: ReadyRow<unknown>, { by, many, from }: Relation, { definition }: Owner): Id[] {
  const { idField } = from.definition.options;
  // An object stands for the record whose key it has, as in JSON:API's `{ type, id }`.
  const keyOf = (found: unknown) => (isObject(found) ? idAt(found, idField) : found);
  if (by) return (many ? valuesAt(row.item, by) : [valueAt(row.item, by)]).map(keyOf).filter(isId);
  const own = idAt(row.item, definition.options.idField);
  return [String(own) === row.id ? (own as Id) : row.id];
}

/** What a view includes: for each relation, a view of the IDs that its ready rows name. */
export class Includes {
  readonly #relations: Relation[];
  /** For a plain row: the last row made of it, and what that included. */
  readonly #made = new WeakMap<AnyRow, [AnyRow, Found[]]>();
  readonly #owner;

  constructor(owner: Owner, makeView: (owner: Owner, spec: Spec) => RelationView) {
    this.#owner = owner;
    this.#relations = owner.includes.map((include) => {
      const { from } = include;
      const view = makeView(from, { kind: 'ids', collection: from.definition.collection, ids: [], included: true });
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
    this.#owner.runtime.notifier.quietly(() => {
      for (const relation of this.#relations) {
        const keys =
          hasChanged &&
          rows.slots.flatMap(({ row }) => (row?.state === 'ready' ? keysOf(row, relation, this.#owner) : []));
        const ids = keys && [...new Set(keys)];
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

  /** Gives a ready row its `included`. Until a relation's view has an ID, that row is pending. */
  readonly withIncluded = (row: AnyRow): AnyRow => {
    if (row.state !== 'ready') return row;
    const [last, lastFound] = this.#made.get(row) ?? [];
    const found = this.#relations.map((relation, index): Found => {
      const { rows, snapshot } = relation;
      const related = keysOf(row, relation, this.#owner).flatMap((key) => {
        const id = String(key);
        if (!rows.has(id) && snapshot?.status !== 'complete' && !snapshot?.missing.includes(id))
          rows.set(id, { id, key: id, state: 'pending' });
        return rows.get(id) ?? [];
      });
      const before = lastFound?.[index] as AnyRow[] | undefined;
      return relation.many ? (before && sameArray(related, before) ? before : related) : related[0];
    });
    if (last && sameArray(found, lastFound)) return last;
    const made = { ...row, included: Object.fromEntries(this.#relations.map(({ name }, at) => [name, found[at]])) };
    this.#made.set(row, [made, found]);
    return made;
  };
}
