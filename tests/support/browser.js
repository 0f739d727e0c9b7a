// Puppeteer drives Chromium and Firefox, and Selenium drives WebKit, which Puppeteer cannot. A browser
// opens tabs; a tab runs functions, reloads and closes.

import { readdirSync, existsSync } from 'node:fs';
import { Builder } from 'selenium-webdriver';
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
  const binary = readdirSync('/usr/lib')
    .flatMap((folder) => ['4.1', '4.0'].map((version) => `/usr/lib/${folder}/webkit2gtk-${version}/MiniBrowser`))
    .find(existsSync);
  const capabilities = {
    browserName: 'MiniBrowser',
    timeouts: { script: 120_000 },
    'webkitgtk:browserOptions': { binary, args: ['--automation'] },
  };
  const driver = await new Builder().usingServer(origin).withCapabilities(capabilities).build();
  const home = await driver.getWindowHandle();
  const inWindow = (handle, task) => driver.switchTo().window(handle).then(task);
  return {
    async open(url) {
      await inWindow(home, () => driver.switchTo().newWindow('window'));
      const handle = await driver.getWindowHandle();
      await driver.get(url);
      const execute = (call) => inWindow(handle, () => driver.executeAsyncScript(`${call}.then(arguments[0])`));
      return {
        run: async (task, ...args) => outcome(await execute(callOf(task, args))),
        reload: () => inWindow(handle, () => driver.navigate().refresh()),
        close: () => inWindow(handle, () => driver.close()),
      };
    },
    close: () => driver.quit().finally(stop),
  };
}

export const startBrowser = (engine) => (engine === 'webkit' ? startWebKit() : startPuppeteer(engine));
