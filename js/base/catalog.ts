import type { Definition } from './spec.js';

/** A cache's collections and lists. */
export class Catalog {
  readonly definitions = new Map<string, Definition>();
  /** The definitions behind the lists that the app holds. */
  readonly handles = new WeakMap<object, Definition>();

  /** Adds a definition, or gives the one of that name its options. */
  define(wanted: Definition): Definition {
    const key = JSON.stringify([wanted.collection, wanted.list]);
    const definition = Object.assign(this.definitions.get(key) ?? wanted, wanted);
    this.definitions.set(key, definition);
    return definition;
  }

  /** Whether any list of the collection has a rule. */
  hasRules(collection: string): boolean {
    return [...this.definitions.values()].some((own) => own.collection === collection && own.options.rule);
  }

  find(collection: unknown, list?: unknown): Definition | undefined {
    return this.definitions.get(JSON.stringify([collection, list]));
  }
}
