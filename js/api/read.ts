import { PagefillError } from '../base/error.js';
import type { Spec } from '../base/spec.js';
import type { Preview } from '../head-start/client/preview.js';
import type { HeadStart } from '../head-start/index.js';
import type { Read } from '../host/reads.js';
import { chunk, type EngineChunk } from './loader.js';
import type { Owner } from './runtime.js';
import { Watch } from './watch.js';

type Reads = EngineChunk['reads'];

async function itemsEarly(headStart: HeadStart, spec: Spec): Promise<unknown[]> {
  let last!: Preview;
  await headStart.show(spec, 0, (preview) => (last = preview));
  return headStart.client!.itemsOf(last, spec);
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
    const early = name === 'items' && !session.hasChanged && session.headStart && itemsEarly(session.headStart, spec);
    // Nobody waits for pre-warming, so that lets the first page go first.
    if (early) runtime.loader.waitFor(early);
    else if (spec.kind === 'warm') runtime.loader.soon();
    else runtime.loader.now();
    const items = await new Promise((resolve, reject) => {
      signal?.addEventListener('abort', () => resolve(undefined));
      session.ask(() => resolve(undefined)).catch(reject);
      if (early) early.then(resolve, () => {});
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
