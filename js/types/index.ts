export type * from './cache.js';
export type * from './collection.js';
export type * from './freshness.js';
export type * from './list.js';
export type * from './rule.js';
export type * from './sources.js';
export type * from './views.js';
