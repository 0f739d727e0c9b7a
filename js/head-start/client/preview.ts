import { showWrite } from './early-writes.js';
import type { PagefillError } from '../../base/error.js';
import type { Rows } from '../../base/rows.js';
import type { Scope } from '../../base/scope.js';
import type { Spec } from '../../base/spec.js';

/** What has happened in a scope with no engine. */
export interface EarlyScope extends Scope {
  readonly host: { holdover: { holds(collection: string): boolean } } | undefined;
  readonly hasChanged: boolean;
  readonly failure: PagefillError | undefined;
}

/** The head start's rows of one view, with what has happened since they came. */
export class Preview {
  rows!: Rows;

  constructor(
    private readonly early: Rows,
    private readonly spec: Spec,
    private readonly scope: EarlyScope,
    private readonly make: Pick<typeof Rows, 'of'>,
  ) {
    this.update();
  }

  update(error = this.scope.failure): void {
    const { early, scope } = this;
    const rows = this.make.of([], 0, 'network', early.status);
    rows.slots = early.slots.map((slot) => ({ ...slot }));
    for (const write of scope.earlyWrites) showWrite(rows, this.spec, write, scope.shared);
    if (error || scope.hasChanged) rows.markStale(error);
    if (this.rows) rows.succeed(this.rows);
    this.rows = rows;
  }

  /** A feed has been asked for a page more, which the head start is to load. */
  awaitMore(): void {
    this.early.status = { ...this.early.status, wantsMore: true, fetching: true };
    this.update();
  }

  /** Whether the engine has read the disk, and has all the rows that the head start has shown. */
  givesWayTo({ status, error, slots }: Rows): boolean {
    const { early, scope, spec } = this;
    if (status.reading) return false;
    if (error) return true;
    if (spec.list && scope.host?.holdover.holds(spec.collection)) return false;
    // Stored rows may be wrong after a change.
    if (early.status.stale && scope.hasChanged) return true;
    const ready = new Set(early.slots.flatMap(({ id, cell }) => (cell ? id : [])));
    const lacksItem = slots.some(({ id, state }) => state === 'pending' && ready.has(id));
    return status.listed && !(status.fetching && (slots.length < early.slots.length || lacksItem));
  }
}
