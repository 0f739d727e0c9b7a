// The demo's database: the features in their orders, and a log of what has changed.

import { EventEmitter } from 'node:events';
import type { Change } from 'pagefill';
import { type Feature, popular, seeded } from '../feature.js';
import { loadFeatures } from './features.js';

const LOG_LENGTH = 1000;

const ORDERS: Record<string, (a: Feature, b: Feature) => number> = {
  name: (a, b) =>
    +(a.name.toLowerCase() > b.name.toLowerCase()) - +(a.name.toLowerCase() < b.name.toLowerCase()) || a.id - b.id,
  released: (a, b) => (b.released ?? '').localeCompare(a.released ?? '') || a.id - b.id,
  votes: (a, b) => b.votes - a.votes || a.id - b.id,
  votedAt: (a, b) => b.votedAt - a.votedAt,
};

export interface LogEntry {
  id: string;
  changes: Change[];
}

export class Store extends EventEmitter<{ change: [LogEntry] }> {
  /** The last version given to any feature. It starts from the clock, so that it also rises over a restart. */
  private version = Date.now();
  readonly features = loadFeatures(this.version);
  private readonly orders = new Map(Object.entries(ORDERS).map(([sort, by]) => [sort, this.features.toSorted(by)]));
  private readonly random = seeded(2);
  private votes = this.features.length;
  /** Its IDs are unique to this process, since a restart forgets the votes. */
  log: LogEntry[] = [{ id: crypto.randomUUID(), changes: [{ op: 'reset' }] }];

  /** The features in the order `sort`, if there is such an order. */
  sorted(sort: string): Feature[] | undefined {
    return this.orders.get(sort);
  }

  vote(feature: Feature, count = 1): Feature {
    feature.votes += count;
    feature.votedAt = this.votes++;
    for (const sort of ['votes', 'votedAt']) this.sorted(sort)!.sort(ORDERS[sort]);
    const { id, votedAt } = feature;
    this.publish([
      { op: 'invalidate', collection: 'features', id, version: (feature.version = ++this.version) },
      { op: 'list-invalidate', collection: 'features', list: 'all', params: { sort: 'votes' } },
      { op: 'list-add', collection: 'features', list: 'voted', entry: { id, votedAt } },
    ]);
    return feature;
  }

  /** A few votes of someone else's, most likely for a feature that is doing well. */
  simulateVotes(): Feature {
    const feature = this.sorted('votes')![popular(this.random, this.features.length)]!;
    return this.vote(feature, 1 + Math.floor(this.random() * 3));
  }

  edit(feature: Feature, fields: Partial<Feature>): Feature {
    Object.assign(feature, fields, { version: ++this.version });
    this.publish([
      { op: 'patch', collection: 'features', id: feature.id, fields: { ...fields, version: feature.version } },
    ]);
    return feature;
  }

  /** Adds to the log, which the change stream sends. */
  publish(changes: Change[]): void {
    const entry = { id: crypto.randomUUID(), changes };
    this.log = [...this.log.slice(-LOG_LENGTH), entry];
    this.emit('change', entry);
  }
}
