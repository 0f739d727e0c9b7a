import type { Core } from '../../build/core.js';
import { idAt, mapAt, valueAt } from '../base/json.js';
import type { Rows } from '../base/rows.js';
import type { Spec } from '../base/spec.js';
import { isId, sameArray } from '../base/values.js';
import type { Id, ReadyRow, Row, Snapshot } from '../types/index.js';
import { withEmbeds } from './embeds.js';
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
  isReading(): boolean;
}

type Relation = Owner['includes'][number] & {
  view: RelationView;
  snapshot?: Snapshot<unknown>;
  rows: Map<string, AnyRow>;
};

type Found = AnyRow | AnyRow[] | undefined;

/** The IDs of what a row includes, as the backend spelt them. */
function keysOf(row: ReadyRow<unknown>, { by, many, isEmbedded, from }: Relation, { definition }: Owner): Id[] {
  const keys: unknown[] = [];
  if (many)
    mapAt(
      row.item,
      by!,
      (found) => (keys.push(isEmbedded ? idAt(found, from.definition.options.idField) : found), found),
    );
  if (by) return (many ? keys : [valueAt(row.item, by)]).filter(isId);
  const own = idAt(row.item, definition.options.idField);
  return [String(own) === row.id ? (own as Id) : row.id];
}

/** The relations that views of `owner` follow: those of `include`, and those of `embeds`. */
export const relationsOf = ({ runtime, definition, includes }: Owner): Owner['includes'] => [
  ...includes,
  ...(definition.embeds ?? []).map(([by, definition]) => ({
    name: by,
    by,
    many: true,
    isEmbedded: true,
    from: { runtime, definition, includes: [] },
  })),
];

/** What a view includes and embeds: for each relation, a view of the IDs that its ready rows name. */
export class Includes {
  readonly #relations: Relation[];
  /** For a plain row: the last row made of it, and what that included. */
  readonly #made = new WeakMap<AnyRow, [AnyRow, Found[]]>();
  /** The IDs of the rows that have shown. */
  #shown = new Set<string>();

  constructor(
    private readonly owner: Owner,
    makeView: (owner: Owner, spec: Spec) => RelationView,
  ) {
    this.#relations = relationsOf(owner).map((include) => {
      const { from, isEmbedded: embedded } = include;
      const view = makeView(from, { kind: 'ids', collection: from.definition.collection, ids: [], embedded });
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
    if (hasChanged) this.#shown = new Set(rows.slots.map(({ id }) => id).filter((id) => this.#shown.has(id)));
    this.owner.runtime.notifier.quietly(() => {
      for (const relation of this.#relations) {
        const keys =
          hasChanged &&
          rows.slots.flatMap(({ row }) => (row?.state === 'ready' ? keysOf(row, relation, this.owner) : []));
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

  /** Gives a ready row its `included`, and the newest copies of what it embeds. Until a relation's view has an ID, that row is pending. */
  readonly withIncluded = (row: AnyRow): AnyRow => {
    if (row.state !== 'ready') return row;
    const [last, lastFound] = this.#made.get(row) ?? [];
    const found = this.#relations.map((relation, index): Found => {
      const { rows, snapshot } = relation;
      const related = keysOf(row, relation, this.owner).flatMap((key) => {
        const id = String(key);
        if (!rows.has(id) && snapshot?.status !== 'complete' && !snapshot?.missing.includes(id))
          rows.set(id, { id, key: id, state: 'pending' });
        return rows.get(id) ?? [];
      });
      const before = lastFound?.[index] as AnyRow[] | undefined;
      return relation.many ? (before && sameArray(related, before) ? before : related) : related[0];
    });
    const pairs = this.#relations.map((relation, index) => [relation, found[index]] as const);
    const embedded = pairs.filter(([{ isEmbedded }]) => isEmbedded);
    // The disk may be about to give a newer copy than the item has.
    const isOpen = ([{ view }, related]: (typeof pairs)[0]) =>
      view.isReading() && (related as AnyRow[]).some(({ state }) => state === 'pending');
    if (!this.#shown.has(row.id) && embedded.some(isOpen)) return { id: row.id, key: row.key, state: 'pending' };
    this.#shown.add(row.id);
    if (last && sameArray(found, lastFound)) return last;
    const embeds = embedded.map(([{ by, from, rows }]) => ({
      path: by!,
      newestOf: (record: unknown) =>
        (rows.get(`${idAt(record, from.definition.options.idField) as Id}`) as ReadyRow<unknown> | undefined)?.item,
    }));
    const included = pairs
      .filter(([{ isEmbedded }]) => !isEmbedded)
      .map(([{ name }, related]) => [name, related] as const);
    const item = embeds.length ? withEmbeds(row.item, embeds) : row.item;
    const isSame = !included.length && (last as typeof row | undefined)?.item === item;
    const made = isSame ? last! : { ...row, item, ...(included.length && { included: Object.fromEntries(included) }) };
    this.#made.set(row, [made, found]);
    return made;
  };
}
