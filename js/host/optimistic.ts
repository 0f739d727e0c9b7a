import type { Core } from '../../build/core.js';
import type { Cell, Edit } from '../base/rows.js';
import type { Shared } from '../base/scope.js';
import type { Write } from '../base/spec.js';
import { plainCopy } from '../base/values.js';

type Item = Record<string, unknown>;

/** What `edits` make of a raw item. They take a parsed one, so only the fields that they change are theirs. */
function edited([id, text]: Cell, edits: Edit[], parse = (raw: unknown) => raw): Item | undefined {
  try {
    const before = parse(JSON.parse(text)) as Item;
    const after = plainCopy(edits.reduce((item, edit) => edit(item, id), parse(JSON.parse(text)))) as Item;
    const changed = Object.entries(after).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]),
    );
    return { ...(JSON.parse(text) as Item), ...Object.fromEntries(changed) };
  } catch {
    // The row shows that `parse` has refused it.
    return undefined;
  }
}

const isEmbedded = ({ definitions }: Shared['catalog'], name: string) =>
  [...definitions.values()].some(({ embeds }) => embeds?.some(({ collection }) => collection === name));

/** Tells the engine what the items of a write look like now, for the rules of lists and the items that embed them. */
export function predict(core: Core, { catalog }: Shared, { collection, ids }: Pick<Write, 'collection' | 'ids'>): void {
  if (!(catalog.hasRules(collection) || isEmbedded(catalog, collection))) return;
  for (const id of ids.map(String)) {
    const [cell, ...edits] = core.edits(collection, id) as [Cell?, ...Edit[]];
    core.predict(collection, id, cell && edited(cell, edits, catalog.find(collection)!.options.parse));
  }
}
