import { read } from './read.js';

export default { fetch: async () => new Response(await read()) };
