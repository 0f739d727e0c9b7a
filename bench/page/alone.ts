// The page of the measurements that take no peer.

import * as growth from './growth.js';
import * as kept from './kept.js';
import { replay } from './outbox.js';
import * as rules from './rules.js';
import * as scaling from './scaling.js';
import { session } from './session.js';
import * as traffic from './traffic.js';

const instantiate = WebAssembly.instantiate as (
  bytes: BufferSource,
  imports: WebAssembly.Imports,
) => Promise<WebAssembly.WebAssemblyInstantiatedSource>;
const watching: typeof instantiate = async (...args) => {
  const made = await instantiate(...args);
  Object.assign(window, { wasmMemory: made.instance.exports.memory });
  return made;
};

Object.assign(WebAssembly, { instantiate: watching });

const alone = { ...growth, ...kept, ...rules, ...scaling, ...traffic, replay, session };
Object.assign(window, { alone });

export type Alone = typeof alone;
