// The page of the measurements that take no peer.

import * as scaling from './scaling.js';
import * as traffic from './traffic.js';

// The engine is the last module to be instantiated.
const instantiate = WebAssembly.instantiate as (
  bytes: BufferSource,
  imports: WebAssembly.Imports,
) => Promise<WebAssembly.WebAssemblyInstantiatedSource>;
const watching: typeof instantiate = async (...args) => {
  const made = await instantiate(...args);
  // The build shortens the names of exports.
  const wasmMemory = Object.values(made.instance.exports).find((its) => its instanceof WebAssembly.Memory);
  Object.assign(window, { wasmMemory });
  return made;
};

Object.assign(WebAssembly, { instantiate: watching });

const alone = { ...scaling, ...traffic };
Object.assign(window, { alone });

export type Alone = typeof alone;
