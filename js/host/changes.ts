import type { Shared } from '../base/scope.js';
import { isObject, show } from '../base/values.js';

const OPS = ['put', 'patch', 'invalidate', 'delete', 'list-add', 'list-delete', 'list-invalidate', 'reset'];

/** Changes as the engine takes them. One that is malformed is reported, and left out. */
export function prepareChanges(changes: unknown[], { catalog, notifier, makeQuery, Error }: Shared): object[] {
  const leaveOut = (why: string) => {
    notifier.report(new Error('bad-response', `a change was left out: ${why}`));
    return [];
  };
  const prepare = (change: unknown): object | object[] => {
    if (change instanceof Error) return leaveOut(change.message);
    if (!isObject(change)) return leaveOut(`it must be an object; got ${show(change)}`);
    const { op, collection, list, params } = change;
    if (!OPS.includes(op as string)) return leaveOut(`its \`op\` must be one of ${OPS.join(', ')}; got ${show(op)}`);
    if (op === 'reset') return { op };
    if (typeof collection !== 'string') return leaveOut(`its \`collection\` must be a name; got ${show(collection)}`);
    // What this page has not defined may still be stored, or shown in another tab.
    if (op === 'put' && !catalog.find(collection)) {
      leaveOut(`the collection ${collection} is not defined here, so all of it is now stale`);
      return { op: 'invalidate-all', collection };
    }
    if (!(op as string).startsWith('list')) return change;
    if (typeof list !== 'string' && (op !== 'list-invalidate' || list != null)) {
      return leaveOut(`its \`list\` must be a name; got ${show(list)}`);
    }
    const definition = list ? catalog.find(collection, list) : undefined;
    const query = makeQuery(definition?.options ?? {}, params ?? {}, true);
    return { ...change, query, op: definition ? op : 'list-invalidate' };
  };
  return changes.flatMap((change) => {
    try {
      return prepare(change);
    } catch (error) {
      return prepare(error);
    }
  });
}
