// Small real projects, built from the packed tarball with no word of wasm, and driven in a browser.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { demoApi } from '../../scripts/demo.mjs';
import { launch } from '../../scripts/browsers.mjs';
import { packed, scratch } from '../../scripts/packed.mjs';
import { freePort, serve } from '../../scripts/serve.mjs';
import { root } from '../../scripts/tools.mjs';
import { startServer } from '../support/process.js';

const project = scratch();
const env = { ...process.env, NEXT_TELEMETRY_DISABLED: '1' };
const inside = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', timeout: 1_200_000 });
// Two versions of Vite are installed, and either may have the name in `.bin`.
const bin = (tool) => join(project, 'node_modules', tool === 'vite' ? 'vite/bin/vite.js' : `.bin/${tool}`);
const tool = (name, ...args) => inside(project, bin(name), ...args);

cpSync('tests/consumers/project', project, { recursive: true });
inside(project, 'npm', 'install', '--no-audit', '--loglevel=error', packed().tarball);

let itemRequests = 0;
const api = await serve({}, (request, response) => {
  const { ids, offset, limit } = Object.fromEntries(new URL(request.url, 'http://host').searchParams);
  const body =
    ids?.split(',').map((id) => ({ id, title: `post ${id}` })) ??
    Array.from({ length: limit }, (_, index) => +offset + index + 1);
  itemRequests += !!ids;
  response.writeHead(200, { 'access-control-allow-origin': '*' }).end(JSON.stringify(body));
});
const browser = await launch('chromium');
after(() => Promise.all([browser.close(), api.close()]));

/** Checks that the page at `url` shows its posts, and logs no error or warning. */
async function assertShows(url) {
  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  const [errors, before] = [[], itemRequests];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on(
    'console',
    (message) =>
      /error|warn/.test(message.type()) &&
      !message.location().url?.endsWith('favicon.ico') &&
      errors.push(message.text()),
  );
  await page.goto(`${url}?api=${api.url}`);
  await page
    .waitForFunction(() => document.querySelector('main').textContent === 'post 4,post 5,post 6')
    .catch((error) => errors.push(error.message));
  await context.close();
  assert.deepEqual(errors, []);
  assert.ok(itemRequests > before);
}

/** Checks a page that has `html`, with the files of `folder` beside it. */
async function assertPageShows(html, headers, folder = project) {
  const files = new Proxy(
    { '/': `<!doctype html><main></main>${html}` },
    {
      get: (pages, path) => pages[path] ?? (existsSync(folder + path) ? readFileSync(folder + path) : undefined),
    },
  );
  const site = await serve(files, undefined, { headers });
  await assertShows(`${site.url}/`).finally(site.close);
}

/** Checks that the engine is in `folder` once, in a file that has nothing of the app. */
function assertIsSplit(folder) {
  const texts = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  const engines = texts.filter((text) => text.includes('DecompressionStream'));
  assert.deepEqual(
    engines.map((text) => text.includes('/items?ids=')),
    [false],
  );
}

const script = (path) => `<script type="module" src="${path}"></script>`;

async function start(t, name, args) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  t.after(await startServer(url, bin(name), [...args, '127.0.0.1', '--port', `${port}`], { cwd: project, env }));
  return url;
}

for (const command of ['dev', 'preview']) {
  test(`Vite ${command === 'dev' ? 'dev' : 'build'}`, async (t) => {
    if (command === 'preview') tool('vite', 'build');
    if (command === 'preview') assertIsSplit(join(project, 'out/vite/assets'));
    const url = await start(t, 'vite', [command, '--host']);
    for (const framework of ['react', 'vue', 'svelte'])
      await t.test(framework, () => assertShows(`${url}/${framework}/`));
  });
}

// Vite does not split the code of a worker in its default format. Before version 8, it refuses an `import()` there.
for (const [vite, config] of [
  ['vite', 'vite'],
  ['vite7', 'inline'],
]) {
  test(`a worker in the default format, built by ${vite}`, () => {
    inside(
      join(project, 'worker'),
      'node',
      `../node_modules/${vite}/bin/vite.js`,
      'build',
      '--outDir',
      `../out/${vite}-worker`,
      '--config',
      `${config}.config.js`,
    );
    const folder = join(project, `out/${vite}-worker`);
    return assertPageShows(readFileSync(join(folder, 'index.html'), 'utf8'), {}, folder);
  });
}

test('the examples with TanStack Table, TanStack Virtual and React Router', async (t) => {
  for (const [, name, code] of readFileSync('docs/components.md', 'utf8').matchAll(/^\/\/ src\/(\S+)\n(.*?)^```/gms))
    writeFileSync(join(project, 'guides', name), code);
  tool('esbuild', 'guides/main.jsx', '--bundle', '--jsx=automatic', '--outdir=out/guides', '--log-level=error');
  const files = {
    '/': `<!doctype html><main></main>${script('/main.js')}`,
    '/main.js': readFileSync(join(project, 'out/guides/main.js')),
  };
  const site = await serve(files, await demoApi(0));
  t.after(site.close);
  const names = async (query) =>
    (await (await fetch(`${site.url}/api/pages?${query}`)).json()).items.map(({ name }) => name);
  const shows = async (page, selector, query) =>
    page.waitForFunction(
      (selector, name) => document.querySelector(selector)?.textContent === name,
      {},
      selector,
      (await names(query))[0],
    );
  async function visit(screen) {
    const context = await browser.createBrowserContext();
    const page = Object.assign(await context.newPage(), { asked: [] });
    t.after(() => context.close());
    page.on(
      'request',
      (request) => request.url().includes('/api/ids') && page.asked.push(new URL(request.url()).search),
    );
    await page.goto(`${site.url}/#${screen}`);
    return page;
  }

  const table = await visit('table');
  await shows(table, 'td', 'sort=votes');
  await table.click('::-p-text(Next)');
  await shows(table, 'td', 'sort=votes&offset=20');
  await table.click('th button');
  await shows(table, 'td', 'sort=name');
  await table.type('input', 'grid');
  await shows(table, 'td', 'sort=name&q=grid');

  const scroller = await visit('scroller');
  await shows(scroller, 'p', 'sort=name');
  await scroller.$eval('main > div', (element) => (element.scrollTop = 30 * 9010));
  await shows(scroller, 'p', 'sort=name&offset=9000');

  const router = await visit('router');
  await shows(router, 'li', 'sort=name&offset=120');
  await router.click('a');
  await shows(router, 'li', 'sort=name&offset=140');
  assert.deepEqual(
    router.asked,
    [120, 140].map((offset) => `?sort=name&q=&offset=${offset}&limit=20`),
  );
});

test('webpack 5', () => {
  tool('webpack', '--mode=production', '--entry=./plain/main.js', '--output-path=out/webpack');
  assertIsSplit(join(project, 'out/webpack'));
  return assertPageShows('<script defer src="/out/webpack/main.js"></script>');
});

test('Rollup, into one file, with pagefill/inline', () => {
  tool('rollup', 'plain/inline.js', '--plugin=node-resolve', '--format=iife', '--file=out/rollup.js');
  return assertPageShows('<script src="/out/rollup.js"></script>');
});

test('Rollup, with chunks', () => {
  tool('rollup', 'plain/main.js', '--plugin=node-resolve', '--dir=out/rollup');
  assertIsSplit(join(project, 'out/rollup'));
  return assertPageShows(script('/out/rollup/main.js'));
});

test('esbuild', () => {
  tool('esbuild', 'plain/main.js', '--bundle', '--outdir=out/esbuild', '--log-level=error');
  return assertPageShows(script('/out/esbuild/main.js'));
});

test('esbuild with --splitting', () => {
  tool(
    'esbuild',
    'plain/main.js',
    '--bundle',
    '--splitting',
    '--format=esm',
    '--outdir=out/split',
    '--log-level=error',
  );
  assertIsSplit(join(project, 'out/split'));
  return assertPageShows(script('/out/split/main.js'));
});

test('Next.js renders on the server, and hydrates', async (t) => {
  tool('next', 'build', 'next');
  const url = await start(t, 'next', ['start', 'next', '--hostname']);
  const html = await (await fetch(url)).text();
  assert.match(html, /<p>from the server<\/p>/);
  const scripts = [...html.matchAll(/<script src="(.+?)"/g)].map(async ([, path]) => (await fetch(url + path)).text());
  const upFront = (await Promise.all(scripts)).join();
  assert.deepEqual([upFront.includes('/items?ids='), upFront.includes('DecompressionStream')], [true, false]);
  await assertShows(`${url}/`);
});

test('a plain module script', () =>
  assertPageShows(
    `<script type="importmap">{"imports":{"pagefill":"/node_modules/pagefill/dist/index.js"}}</script>${script('/plain/main.js')}`,
  ));

test('a worker', () =>
  assertPageShows(`<script>
    new Worker('/plain/worker.js' + location.search, { type: 'module' }).onmessage = ({ data }) => (document.querySelector('main').textContent = data);
  </script>`));

for (const entry of ['slim', 'default'])
  test(`the ${entry} entry under a strict CSP`, () => {
    const policy = `default-src 'none'; img-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' ${api.url}; require-trusted-types-for 'script'`;
    return assertPageShows(script(`/plain/${entry}.js`), { 'content-security-policy': policy });
  });

test('Vitest with jsdom, a mocked fetch and fake timers', () =>
  assert.match(tool('vitest', 'run', '--no-color'), /2 passed/));

for (const [mode, flags] of Object.entries({ modules: ['--experimental-vm-modules'], babel: [] })) {
  test(`Jest, with ${mode}`, () => {
    const report = inside(
      project,
      'node',
      ...flags,
      'node_modules/jest/bin/jest.js',
      '--json',
      '--config',
      `jest/${mode}.json`,
    );
    assert.equal(JSON.parse(report).numPassedTests, 2);
  });
}

const RUNTIMES = {
  Node: () => inside(project, 'node', 'server/print.js'),
  Deno: () => tool('deno', 'run', '--allow-read', 'server/print.js'),
  Bun: () => tool('bun', 'server/print.js'),
  'Vercel’s edge runtime': () => {
    tool('esbuild', 'server/print.js', '--bundle', '--outfile=out/edge.js', '--log-level=error');
    const script = "new (require('edge-runtime').EdgeRuntime)().evaluate(fs.readFileSync('out/edge.js', 'utf8'))";
    return inside(project, 'node', '-e', script);
  },
  async workerd(t) {
    const port = await freePort();
    tool('esbuild', 'server/worker.js', '--bundle', '--format=esm', '--outfile=server/bundle.js', '--log-level=error');
    const [url, args] = [
      `http://127.0.0.1:${port}`,
      ['serve', 'server/workerd.capnp', `--socket-addr=http=127.0.0.1:${port}`],
    ];
    t.after(await startServer(url, bin('workerd'), args, { cwd: project }));
    return (await fetch(url)).text();
  },
};
for (const [name, run] of Object.entries(RUNTIMES)) {
  test(`on ${name} the cache is inactive`, async (t) => assert.match(await run(t), /^the cache is inactive/));
}

test('React 18 renders useWindow on a server with no warning', () => {
  const folder = scratch();
  cpSync('tests/consumers/project/server/window.js', join(folder, 'window.mjs'));
  inside(
    folder,
    'npm',
    'install',
    '--no-audit',
    '--loglevel=error',
    '--prefix=.',
    'react@18',
    'react-dom@18',
    packed().tarball,
  );
  assert.equal(inside(folder, 'node', 'window.mjs'), '<p>loading</p>\n');
});

test('installed from a git URL, it builds itself and works', () => {
  const folder = scratch();
  cpSync('tests/consumers/project', folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  inside(folder, 'npm', 'install', '--no-audit', '--loglevel=error', `git+file://${root}`);
  inside(folder, bin('esbuild'), 'plain/main.js', '--bundle', '--outdir=out', '--log-level=error');
  return assertPageShows(script('/out/main.js'), {}, folder);
});
