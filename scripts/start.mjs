// Builds the package, and serves the demo.

import { fail, root, run } from './tools.mjs';

process.chdir(root);
run('node', ['scripts/build.mjs']);
const { startDemo } = await import('./demo.mjs');
const port = Number(process.env.PORT ?? 8080);
const { url } = await startDemo({ port, voteInterval: 2000 }).catch((error) =>
  fail(error.code === 'EADDRINUSE' ? `Port ${port} is taken. Set PORT to another.` : error.stack),
);
console.log(`\nThe demo is at ${url}`);
process.on('SIGINT', () => process.exit());
