// A query's rule as the engine takes it: JSON, and beside that its `where.test`.

import type { Cell } from '../base/rows.js';
import type { Shared } from '../base/scope.js';
import type { Query, Spec } from '../base/spec.js';
import { show } from '../base/values.js';
import type { Rule } from '../types/index.js';
import type { Runner } from './runner.js';

/** The trip through JSON drops what is `undefined`. The engine checks the rest. */
export function withPlainRule(query: Query, { copyJson, Error }: Shared): Query {
  if (!query.rule) return { ...query, rule: undefined };
  if (typeof query.rule.where?.test === 'function')
    throw new Error('config', '`where.test` is only for a list with `within`, and with no `ids` or `pages`');
  return { ...query, rule: JSON.parse(JSON.stringify(copyJson(query.rule, 'the rule'))) as Rule };
}

/** Takes `where.test` out of the rule of a list with `within`, unless a backend would have to run it. */
export function withTestApart(query: Query, { collection, list }: Spec, runner: Runner): Query {
  const { catalog, notifier, Error } = runner.shared;
  const [{ test: given, ...where } = {}, { ids, pages }] = [query.rule?.where, catalog.find(collection, list)!.options];
  if (typeof given !== 'function' || (ids ?? pages)) return query;
  const { parse } = catalog.find(collection)!.options;
  const itemOf = (cell: Cell): unknown =>
    parse ? parse(JSON.parse(cell[1])) : cell[3] ? JSON.parse(cell[1]) : (cell[2] ??= JSON.parse(cell[1]));
  // A row that changes is taken out of the count by what it was, so each copy must keep its answer.
  const answers = new WeakMap<Cell, boolean>();
  const test = (cell: Cell) => {
    try {
      if (!answers.has(cell)) answers.set(cell, !!runner.fromEngine(() => given(itemOf(cell))));
    } catch (cause) {
      answers.set(cell, false);
      const message = `\`where.test\` of list "${list}" threw, so a row is left out: ${show(cause)}`;
      notifier.later(() => notifier.report(new Error('config', message, { cause })));
    }
    return answers.get(cell)!;
  };
  return { ...query, rule: { ...query.rule, where }, test };
}
