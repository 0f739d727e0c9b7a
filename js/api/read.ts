import { PagefillError } from '../base/error.js';
import type { Rows } from '../base/rows.js';
import type { Spec } from '../base/spec.js';
import type { HeadStart } from '../head-start/index.js';
import { need } from '../head-start/understood.js';
import type { Read } from '../host/reads.js';
import type { ReadyRow } from '../types/index.js';
import { chunk, type EngineChunk } from './loader.js';
import type { Owner } from './runtime.js';
import { Watch } from './watch.js';

type Reads = EngineChunk['reads'];

/** The items of `get`, from the backend. Only the engine can say whether a stored one is fresh. */
async function itemsEarly(headStart: HeadStart, { definition }: Owner, spec: Spec): Promise<unknown[]> {
  let rows!: Rows;
  await headStart.show(spec, 0, (shown) => (rows = shown));
  need(!rows.status.fetching && !rows.make(definition.options.parse).length);
  const found = new Map(rows.slots.map(({ id, row }) => [id, (row as ReadyRow<unknown>).item]));
  return spec.ids!.map((id) => found.get(`${id}`));
}

/** Runs the engine's read called `name` on a view of `spec`, once the engine is there. */
export async function read<Name extends keyof Reads>(
  name: Name,
  owner: Owner,
  spec: Spec,
  options: Read['options'] = {},
): Promise<Awaited<ReturnType<Reads[Name]>>> {
  const { signal } = options;
  signal?.throwIfAborted();
  const { runtime } = owner;
  const session = runtime.need();
  const { epoch } = session;
  if (!session.host) {
    runtime.retry();
    const early =
      name === 'items' && !session.hasChanged && session.headStart && itemsEarly(session.headStart, owner, spec);
    // Nobody waits for pre-warming, so that lets the first page go first.
    if (early) runtime.loader.waitFor(early);
    else if (spec.kind === 'warm') runtime.loader.soon();
    else runtime.loader.now();
    const items = await new Promise((resolve, reject) => {
      signal?.addEventListener('abort', () => resolve(undefined));
      session.ask(() => resolve(undefined)).catch(reject);
      if (early)
        early.then(
          (items) => !session.hasChanged && resolve(items),
          () => {},
        );
    });
    if (items) return items as never;
    signal?.throwIfAborted();
  }
  return chunk!.reads[name]({
    viewer: new Watch(spec.warms ? owner : { ...owner, includes: [] }, spec, undefined, true),
    options: { ...options },
    isCurrent: () => runtime.session?.epoch === epoch,
    Error: PagefillError,
  }) as never;
}
