// Sets Mocha up in the page, and hands its results to `specs.test.js` one by one.

import 'mocha/mocha.js';

const { mocha, Mocha } = window;
mocha.setup({ ui: 'bdd', timeout: 30_000, reporter: Mocha.reporters.Base });

let results;

/** Starts the tests whose names match `pattern`. */
window.startSpecs = (pattern) => {
  const start = (queue) =>
    mocha
      .grep(new RegExp(pattern))
      .run(() => queue.close())
      .on('pass', ({ title }) => queue.enqueue({ title }))
      .on('fail', ({ title }, error) => queue.enqueue({ title, error: `${error}\n${error.stack}` }));
  results = new ReadableStream({ start }).getReader();
};

/** Resolves to nothing after the last. */
window.nextResult = async () => (await results.read()).value;
