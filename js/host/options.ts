// Options as the engine takes them. Its types for them are generated from `src/engine/options.rs`.

import type * as Engine from '../../build/core.js';
import type { CacheOptions, CollectionOptions, Freshness, ListOptions } from '../types/index.js';

/** The engine has one spelling for "off". */
export const forEngine = <O extends Freshness>({ refetchInterval, ...options }: O) => ({
  ...options,
  refetchInterval: refetchInterval === false ? 0 : refetchInterval,
});

/** Fails to compile if the engine reads an option that the API does not have. */
type Offers<Api, Read extends keyof Api> = Pick<Api, Read>;

export type Checked = [
  Offers<Freshness, keyof Engine.PolicyOptions>,
  Offers<CacheOptions, keyof Engine.CacheOptions>,
  Offers<CollectionOptions<unknown>, keyof Engine.CollectionOptions>,
  Offers<ListOptions<unknown>, keyof Engine.ListOptions>,
];
