// One way to drive three engines. A browser opens tabs; a tab runs functions, reloads and closes.

import { readdirSync, existsSync } from 'node:fs';
import { launch, webkitDriver } from '../../scripts/browsers.mjs';
import { freePort } from '../../scripts/serve.mjs';
import { startServer } from './process.js';

/** `ENGINES=firefox` narrows a run. */
export const ENGINES = process.env.ENGINES?.split(',') ?? ['chromium', 'firefox', 'webkit'];

/** Source that calls `task`, and resolves to JSON of its value or its error. */
const callOf = (task, args) => `(async () => (${task})(...${JSON.stringify(args)}))().then(
  (value) => JSON.stringify({ value }),
  (error) => JSON.stringify({ error: error + '\\n' + error?.stack }))`;

function outcome(json) {
  const { value, error } = JSON.parse(json);
  if (error) throw new Error(error);
  return value;
}

async function startPuppeteer(engine) {
  const browser = await launch(engine);
  return {
    async open(url) {
      const page = await browser.newPage();
      if (process.env.TRACE) page.on('console', (message) => console.log(message.text()));
      if (process.env.TRACE) page.on('pageerror', console.log);
      await page.goto(url);
      return {
        page,
        run: async (task, ...args) => outcome(await page.evaluate(callOf(task, args))),
        reload: () => page.reload(),
        close: () => page.close(),
      };
    },
    close: () => browser.close(),
  };
}

async function startWebKit() {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const stop = await startServer(`${origin}/status`, 'xvfb-run', ['-a', webkitDriver(), `--port=${port}`]);
  const send = async (path, body, method = 'POST') => {
    const { value } = await (await fetch(origin + path, { method, body: JSON.stringify(body) })).json();
    if (value?.error) throw new Error(`${value.error}: ${value.message}`);
    return value;
  };
  const binary = readdirSync('/usr/lib')
    .flatMap((folder) => ['4.1', '4.0'].map((version) => `/usr/lib/${folder}/webkit2gtk-${version}/MiniBrowser`))
    .find(existsSync);
  const alwaysMatch = { timeouts: { script: 120_000 }, 'webkitgtk:browserOptions': { binary, args: ['--automation'] } };
  const session = `/session/${(await send('/session', { capabilities: { alwaysMatch } })).sessionId}`;
  const home = await send(`${session}/window`, undefined, 'GET');
  const inTab = async (handle, path, body, method) => {
    await send(`${session}/window`, { handle });
    return send(session + path, body, method);
  };
  return {
    async open(url) {
      const { handle } = await inTab(home, '/window/new', { type: 'window' });
      await inTab(handle, '/url', { url });
      const execute = (call) => inTab(handle, '/execute/async', { script: `${call}.then(arguments[0])`, args: [] });
      return {
        run: async (task, ...args) => outcome(await execute(callOf(task, args))),
        reload: () => inTab(handle, '/refresh', {}),
        close: () => inTab(handle, '/window', undefined, 'DELETE'),
      };
    },
    close: () => send(session, undefined, 'DELETE').finally(stop),
  };
}

export const startBrowser = (engine) => (engine === 'webkit' ? startWebKit() : startPuppeteer(engine));
