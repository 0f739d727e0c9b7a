// A query's rule as the engine takes it: JSON, and beside that its `where.test`.

import type { Cell } from '../base/rows.js';
import type { Shared } from '../base/scope.js';
import type { Definition, Query } from '../base/spec.js';
import { show } from '../base/values.js';
import type { Rule } from '../types/index.js';
import type { Runner } from './runner.js';

/** What a list's `rule` gives for the params as its backend gets them: a template drops one that is null. */
function ruleOf({ params }: Query, { list, options }: Definition, { Error }: Shared): Rule | null | undefined {
  const { url } = Object(options.ids ?? options.pages) as { url?: unknown };
  const sent = Object.entries(params).filter(([, value]) => value !== null || typeof url !== 'string');
  try {
    return options.rule?.(Object.fromEntries(sent));
  } catch (cause) {
    throw new Error('config', `the rule of list "${list}" threw ${show(cause)}`, { cause });
  }
}

/** The trip through JSON drops what is `undefined`. The engine checks the rest. */
function asJson(rule: Rule | null | undefined, { copyJson, Error }: Shared): unknown {
  if (typeof rule?.where?.test === 'function')
    throw new Error('config', '`where.test` is only for a list with `within`, and with no `ids` or `pages`');
  return rule ? JSON.parse(JSON.stringify(copyJson(rule, 'the rule'))) : undefined;
}

export const withRule = (query: Query, definition: Definition, shared: Shared): Query => ({
  ...query,
  rule: asJson(ruleOf(query, definition, shared), shared),
});

/** The same for a list with `within`. Unless a backend would have to run it, that may have a `where.test`. */
export function withRuleAndTest(query: Query, definition: Definition, runner: Runner): Query {
  const [{ shared }, { collection, list, options }] = [runner, definition];
  const { catalog, notifier, Error } = shared;
  const rule = ruleOf(query, definition, shared);
  const { test: given, ...where } = rule?.where ?? {};
  if (typeof given !== 'function' || (options.ids ?? options.pages)) return { ...query, rule: asJson(rule, shared) };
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
  return { ...query, rule: asJson({ ...rule, where }, shared), test };
}
