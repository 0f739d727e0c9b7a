import { startWith } from './pagefill.js';
import type { Peer } from './peer.js';

export const start: Peer = () => startWith(true);
