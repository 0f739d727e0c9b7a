// Finds or installs the browsers that the tests and the benchmark drive.

import { apt, conda, isRoot, need, use } from './tools.mjs';

export const CHROMIUM_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  // Chromium does not start as root with its sandbox.
  ...(isRoot ? ['--no-sandbox'] : []),
];

const CHROMIUM = 'Install Chromium and its driver (Debian: `sudo apt-get install chromium chromium-driver`)';
const installChromium = () => apt('chromium', 'chromium-driver');

export const chromium = () =>
  process.env.CHROMIUM ??
  need(['chromium', 'chromium-browser', 'google-chrome'], installChromium, `${CHROMIUM}, or set CHROMIUM to its path.`);

export const chromedriver = () => need(['chromedriver'], installChromium, `${CHROMIUM}.`);

/** @param {string} name */
function fromFirefox(name) {
  use('firefox');
  // conda-forge's Firefox needs the system's GTK, which comes with Chromium.
  const install = () => chromium() && conda('firefox', ['firefox', 'geckodriver']);
  return need([name], install, 'Install Firefox and geckodriver, or put micromamba on PATH.');
}

export const firefox = () => process.env.FIREFOX ?? fromFirefox('firefox');

export const geckodriver = () => fromFirefox('geckodriver');

export function webkitDriver() {
  const install = () => apt('webkit2gtk-driver', 'xvfb', 'xauth');
  const advice = 'Install WebKit (Debian: `sudo apt-get install webkit2gtk-driver xvfb xauth`).';
  need(['xvfb-run'], install, advice);
  return need(['WebKitWebDriver'], install, advice);
}

/** Starts a headless browser. @param {'chromium' | 'firefox'} name @param {string[]} [flags] */
export async function launch(name, flags = []) {
  const { launch } = await import('puppeteer-core');
  const protocolTimeout = 300_000;
  return name === 'firefox'
    ? launch({ browser: name, executablePath: firefox(), protocolTimeout })
    : launch({ executablePath: chromium(), args: [...CHROMIUM_FLAGS, ...flags], protocolTimeout });
}
