// No cache at all.

import { backend, type Peer } from './peer.js';

export const start: Peer = () => ({ open: backend.page, flush: () => Promise.resolve() });
